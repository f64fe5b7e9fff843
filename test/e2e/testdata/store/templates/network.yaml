apiVersion: v1
kind: Service
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  {{- if eq .Values.service.type "LoadBalancer" }}
  loadBalancerSourceRanges: {{ toJson .Values.service.sourceRanges }}
  {{- end }}
  selector: {{- include "selector" . | nindent 4 }}
  ports: [{name: http, port: {{ .Values.service.port }}, targetPort: http}]
{{- if .Values.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  rules:
  {{- range .Values.ingress.hosts }}
  - host: {{ .host }}
    http:
      paths:
      {{- range .paths }}
      - path: {{ .path }}
        pathType: {{ .pathType | default "Prefix" }}
        backend: {service: {name: {{ include "full" $ }}, port: {number: {{ $.Values.service.port }}}}}
      {{- end }}
  {{- end }}
{{- end }}
{{- if and .Values.widget.enabled (.Capabilities.APIVersions.Has "test.example.com/v1") }}
---
apiVersion: test.example.com/v1
kind: Widget
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  size: {{ .Values.replicaCount }}
  {{- with .Values.widget.parts }}
  parts: {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
