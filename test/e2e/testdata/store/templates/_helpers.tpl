{{- define "name" }}{{ .Values.nameOverride | default .Chart.Name }}{{ end }}
{{- define "full" }}
{{- if .Values.fullnameOverride }}{{ .Values.fullnameOverride }}
{{- else if contains (include "name" .) .Release.Name }}{{ .Release.Name }}
{{- else }}{{ printf "%s-%s" .Release.Name (include "name" .) | trunc 40 }}{{ end }}
{{- end }}
{{- define "selector" -}}
app.kubernetes.io/name: {{ include "name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
{{- define "metadata" -}}
name: {{ include "full" . }}
labels:
  {{- include "selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  {{- with .Values.commonLabels }}{{ tpl (toYaml .) $ | nindent 2 }}{{ end }}
{{- end }}
{{- define "image" }}{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}
