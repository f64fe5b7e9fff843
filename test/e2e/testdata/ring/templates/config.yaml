apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fullname" . }}
data:
  banner: {{ tpl .Values.banner . | quote }}
  heap: {{ .Values.memory | quote }}
  region: {{ upper .Values.region | quote }}
  ring.yaml: |
    {{- tpl (toYaml .Values.config) . | nindent 4 }}
  start.sh: |
    set -e
    ARGS="--max-bytes={{ .Values.maxBytes }} --quorum={{ add (div .Values.followers 2) 1 }}"
    {{- range .Values.roles }}
    ARGS="$ARGS --role={{ . }}"
    {{- end }}
    {{- if .Values.auth.enabled }}
    ARGS="$ARGS --auth"
    {{- end }}
    exec ring{{ if .Values.backup.enabled }}-with-backup{{ end }} $ARGS
  peers: "{{ range $i := until (int (add .Values.followers 1)) }}{{ if $i }},{{ end }}{{ include "fullname" $ }}-{{ $i }}:{{ $.Values.config.gossip.port }}{{ end }}"
  {{- range .Values.hosts }}
  tls-{{ .name }}: {{ .secretName }}
  {{- end }}
{{- range .Values.shards }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fullname" $ }}-{{ .name }}
data:
  weight: "{{ .weight }}"
{{- end }}
{{- if .Values.auth.enabled }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "fullname" . }}-auth
stringData:
  password: {{ required "auth.password is needed" .Values.auth.password | quote }}
{{- end }}
