{{- $tag := .Values.tag | default .Chart.AppVersion }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "fullname" . }}
spec:
  replicas: {{ add .Values.followers 1 }}
  serviceName: {{ include "fullname" . }}
  selector:
    matchLabels: {app: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name | quote }}}
      annotations:
        settings: {{ include (print .Template.BasePath "/config.yaml") . | sha1sum | trunc 12 | quote }}
    spec:
      containers:
      - name: ring
        image: example.com/ring:{{ $tag }}
        imagePullPolicy: {{ .Values.pullPolicy }}
        resources:
          {{- with .Values.memory }}
          limits: {memory: {{ . }}}
          {{- end }}
          {{- with .Values.cpu }}
          requests: {cpu: {{ . }}}
          {{- end }}
        ports:
        - containerPort: {{ .Values.config.gossip.port }}
        envFrom:
        - configMapRef:
            name: {{ include "fullname" . }}
        env:
        - name: HEALTH
          value: {{ if semverCompare ">=2.1.0" $tag }}/readyz{{ else }}/{{ end }}
        - name: STATE
          value: {{ ternary "new" "existing" .Release.IsInstall }}
        {{- if has "leader" .Values.roles }}
        - name: MAY_LEAD
          value: "true"
        {{- end }}
