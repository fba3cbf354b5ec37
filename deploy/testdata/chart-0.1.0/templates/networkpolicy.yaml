{{- range $c := include "sessiond.components" . | fromJsonArray }}
{{- if $c.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sessiond.metadata" (list $ $c.fullname $c.name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sessiond.selector" (list $ $c.name) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: {{ $c.port.number }}
      {{- if ne $c.name "gateway" }}
      from:
        - podSelector:
            matchLabels:
              {{- include "sessiond.selector" (list $ "gateway") | nindent 14 }}
      {{- else if $c.networkPolicy.publicFrom }}
      from:
        {{- toYaml $c.networkPolicy.publicFrom | nindent 8 }}
      {{- end }}
    - ports:
        - port: 7422
      {{- with $c.networkPolicy.adminFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
