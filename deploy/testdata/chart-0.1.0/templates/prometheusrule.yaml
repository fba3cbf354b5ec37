{{- if .Values.prometheusRule.enabled }}
{{- range $path, $_ := .Files.Glob "files/alerts.yaml" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sessiond.metadata" (list $ (include "sessiond.fullname" $) "monitoring") | nindent 2 }}
    {{- with $.Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $.Files.Get $path | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
