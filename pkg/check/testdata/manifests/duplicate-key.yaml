apiVersion: batch/v1
kind: CronJob
metadata:
  name: deep
  finalizers:
  - example.com/a
  - example.com/a # want duplicate-key
  labels:
    tier: web
    tier: db # want duplicate-key
spec:
  jobTemplate:
    spec:
      template:
        spec:
          tolerations: [{key: twice}, {key: twice}] # an atomic list may repeat itself
          containers:
          - name: main
            args: [-v, -v]
            env:
            - &mode {name: MODE, value: a}
            - {name: mode, value: b}
            - *mode # want duplicate-key
            - <<: *mode # want duplicate-key
              value: c
            - <<: *mode
              name: OTHER
            # ssa:ignore duplicate-key
            - name: OTHER
            ports:
            - {containerPort: 53, protocol: TCP}
            - {containerPort: 53, protocol: UDP}
            - {containerPort: 53} # want duplicate-key port-protocol
            volumeMounts:
            - {name: a, mountPath: /data}
            - {name: a, mountPath: /other}
            - {name: b, mountPath: /data} # want duplicate-key
          - name: sidecar
            env:
            - {name: MODE, $patch: delete}
            - {name: MODE}
---
# The CRD follows its resource.
apiVersion: example.com/v1
kind: Fleet
metadata: {name: custom}
spec:
  ships:
  - name: one
  - name: one # want duplicate-key
---
apiVersion: example.com/v1
kind: NoSchema
metadata: {name: unknown}
spec:
  env: [{name: A}, {name: A}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fleets.example.com}
spec:
  group: example.com
  names: {kind: Fleet}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              ships:
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {required: [name], properties: {name: {type: string}}}
