apiVersion: v1
kind: ConfigMap
metadata: {{- include "metadata" . | nindent 2 }}
data:
  store.yaml: |
    listen: {{ .Values.service.port }}
    {{- if .Values.auth.enabled }}
    auth: true
    {{- end }}
    settings:
      {{- toYaml .Values.config | nindent 6 }}
  peers: {{ range until (int .Values.shards) }}peer-{{ . }},{{ end }}
{{- if .Values.auth.enabled }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "metadata" . | nindent 2 }}
data:
  password: {{ .Values.auth.password | default (randAlphaNum 12) | b64enc }}
{{- end }}
