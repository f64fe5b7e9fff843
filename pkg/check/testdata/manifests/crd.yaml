apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ports.example.com}
spec:
  group: example.com
  names: {kind: Port}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          metadata: {type: object}
          spec:
            properties:
              names: {items: {type: string}}
              docks: # want list-type-missing
                items:
                  properties:
                    cranes: {items: {properties: {name: {type: string}}}} # its list is owned whole
              berths: # want list-key-optional
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {properties: {name: {type: string}}}
              gates:
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {properties: {name: {type: string, default: main}}}
              template:
                properties:
                  metadata: {type: object} # want metadata-pruned
                  spec: {type: object}
              kept:
                properties:
                  metadata: {type: object, properties: {labels: {type: object}}}
                  spec: {type: object}
          status:
            properties:
              conditions: # want conditions-not-keyed
                items: {properties: {type: {type: string}, status: {type: string}}}
  - name: v2
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              names: {x-kubernetes-list-type: atomic, items: {type: string}}
              gates: # want list-type-differs
                x-kubernetes-list-type: atomic
                items: {properties: {name: {type: string}}}
