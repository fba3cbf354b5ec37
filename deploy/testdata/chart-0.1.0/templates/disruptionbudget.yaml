{{- range $c := include "sessiond.components" . | fromJsonArray }}
{{- if $c.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sessiond.metadata" (list $ $c.fullname $c.name) | nindent 2 }}
spec:
  maxUnavailable: {{ $c.podDisruptionBudget.maxUnavailable }}
  {{- /* No pod is ready while its store is down, and that must not block a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "sessiond.selector" (list $ $c.name) | nindent 6 }}
{{- end }}
{{- end }}
