apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Service
  metadata: {name: web}
  spec:
    ports:
    - name: http # want port-protocol
      port: 80   # the usual one
      targetPort: 8080
    - {name: "ü", port: 81} # want port-protocol
    - port: 82 # ssa:ignore port-protocol
    - port: 83
      protocol: TCP
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: not-keyed}
  spec:
    ingress:
    - ports:
      - port: 80
