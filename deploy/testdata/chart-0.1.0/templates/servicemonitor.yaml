{{- range $c := include "sessiond.components" . | fromJsonArray }}
{{- if $c.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "sessiond.metadata" (list $ $c.fullname $c.name) | nindent 2 }}
    {{- with $c.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "sessiond.selector" (list $ $c.name) | nindent 6 }}
  endpoints:
    - port: admin
      path: /metrics
      interval: {{ $c.serviceMonitor.interval }}
      {{- if $.Values.tls.admin.secretName }}
      scheme: https
      tlsConfig:
        {{- toYaml $c.serviceMonitor.tlsConfig | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
