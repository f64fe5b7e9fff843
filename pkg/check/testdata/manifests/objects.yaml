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
