{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := printf "%s-dashboard-%s" (include "sessiond.fullname" $) (base $path | trimSuffix ".json" | lower | replace "_" "-") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sessiond.metadata" (list $ $name "monitoring") | nindent 2 }}
    {{- with $.Values.dashboards.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- /* Grafana's sidecar writes every ConfigMap's files to one folder, so the key must be unique too. */}}
  {{ $name }}.json: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
