apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-db
  labels: {{- include "labels" . | nindent 4 }}
stringData: {password: correct-horse-battery}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-db
  labels: {{- include "labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "selector" . | nindent 4 }}
    app.kubernetes.io/component: db
  ports: [{name: sql, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-db
  labels: {{- include "labels" . | nindent 4 }}
spec:
  replicas: 2
  serviceName: {{ .Release.Name }}-db
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
      app.kubernetes.io/component: db
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
        app.kubernetes.io/component: db
    spec:
      securityContext: {runAsUser: 0, runAsNonRoot: false}
      containers:
      - name: db
        image: example.com/db:17
        args: ["--primary={{ .Release.Name }}-db-0.{{ .Release.Name }}-db.{{ .Release.Namespace }}.svc", "--load=100%"]
        env:
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: {{ .Release.Name }}-db, key: password}}}
        - {name: EMPTY, value: ""}
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
