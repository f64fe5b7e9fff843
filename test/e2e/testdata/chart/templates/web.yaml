apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
data:
  start.sh: |
    echo "`date`" $(HOME) '日本'
    exec serve --db {{ .Release.Name }}-db:5432
  port: "80"
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  selector: {{- include "selector" . | nindent 4 }}
    app.kubernetes.io/component: front
  ports: [{name: web, port: 80, targetPort: web}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  revisionHistoryLimit: 0
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
      app.kubernetes.io/component: front
  template:
    metadata:
      annotations: null
      labels: {{- include "labels" . | nindent 8 }}
        app.kubernetes.io/component: front
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
      - name: front
        image: example.com/front:1
        ports: [{name: web, containerPort: 8080}]
        resources: {limits: {cpu: 500m, memory: 1e9}}
        volumeMounts: [{name: scripts, mountPath: /srv/web}]
      volumes:
      - {name: scripts, configMap: {name: {{ .Release.Name }}, defaultMode: 0755}}
      - {name: tmp, emptyDir: {}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}}
  maxReplicas: 5
---
apiVersion: test.example.com/v1
kind: Widget
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec: {size: 3, parts: [{name: {{ .Release.Name }}-db}]}
---
apiVersion: v1
kind: Pod
metadata: {name: {{ .Release.Name }}-test, annotations: {helm.sh/hook: test}}
spec: {containers: [{name: test, image: example.com/test}]}
