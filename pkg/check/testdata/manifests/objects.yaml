---
---
apiVersion: v1
kind: Secret
metadata: {name: text}
stringData: {key: value} # want string-data
---
apiVersion: v1
kind: Secret
metadata:
  name: exported
  managedFields: # want managed-fields
  - manager: kubectl
data: {key: dmFsdWU=}
stringData: {}
---
apiVersion: example.com/v1
kind: Secret
metadata: {name: not-the-built-in-kind}
stringData: {key: value}
spec: {managedFields: [a]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: emptied
  managedFields: [] # want managed-fields
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cleared, managedFields: null}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: aggregated}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {team: a}}]
rules: [] # want aggregated-rules
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: aggregated-with-no-rules}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {team: a}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: plain}
rules: []
