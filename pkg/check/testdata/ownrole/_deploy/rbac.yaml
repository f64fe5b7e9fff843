# Written by hand, in a folder that Go skips.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: operator
rules:
- apiGroups: [apps]
  resources: [deployments]
  verbs: [create, patch]
