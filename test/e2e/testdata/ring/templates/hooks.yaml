{{- range $name, $events := dict "2-migrate" "post-install,pre-upgrade" "1-seed" "post-install" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    helm.sh/hook: {{ $events }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: job
        image: example.com/ring:{{ $.Values.tag | default $.Chart.AppVersion }}
{{- end }}
