{{- range $c := include "sessiond.components" . | fromJsonArray }}
{{- if $c.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "sessiond.metadata" (list $ $c.fullname $c.name) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ $c.fullname }}
  minReplicas: {{ int $c.replicas }}
  maxReplicas: {{ int $c.autoscaling.maxReplicas }}
  metrics:
    {{- toYaml $c.autoscaling.metrics | nindent 4 }}
{{- end }}
{{- end }}
