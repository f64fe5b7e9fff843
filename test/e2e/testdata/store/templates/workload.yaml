apiVersion: apps/v1
kind: Deployment
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include (print $.Template.BasePath "/config.yaml") . | sha256sum }}
    spec:
      containers:
      - name: store
        image: {{ include "image" . }}
        args:
        - --namespace={{ .Release.Namespace }}
        {{- range .Values.extraArgs }}
        - {{ . }}
        {{- end }}
        env:
        {{- range $name, $value := .Values.env }}
        - {name: {{ $name }}, value: {{ quote $value }}}
        {{- end }}
        {{- if .Values.auth.enabled }}
        - name: PASSWORD
          valueFrom: {secretKeyRef: {name: {{ include "full" . }}, key: password}}
        {{- end }}
        ports: [{name: http, containerPort: {{ .Values.service.port }}}]
        resources: {{- toYaml .Values.resources | nindent 10 }}
      volumes:
      - name: config
        configMap: {name: {{ include "full" . }}}
      - name: data
        {{- if .Values.persistence.enabled }}
        persistentVolumeClaim: {claimName: {{ include "full" . }}}
        {{- else }}
        emptyDir: {}
        {{- end }}
      {{- with .Values.tlsSecret }}
      - name: tls
        secret: {secretName: {{ . }}}
      {{- end }}
{{- if .Values.persistence.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ .Values.persistence.size }}}}
{{- end }}
{{- if .Values.autoscaling.enabled }}
---
apiVersion: {{ .Capabilities.APIVersions.Has "autoscaling/v2/HorizontalPodAutoscaler" | ternary "autoscaling/v2" "autoscaling/v2beta2" }}
kind: HorizontalPodAutoscaler
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "full" . }}}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
{{- end }}
{{- if .Values.migrate }}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "metadata" . | nindent 2 }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: {{ include "image" . | quote }}}]
{{- end }}
