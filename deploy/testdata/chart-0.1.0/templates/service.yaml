{{- range $c := include "sessiond.components" . | fromJsonArray }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "sessiond.metadata" (list $ $c.fullname $c.name) | nindent 2 }}
  {{- with $c.serviceAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if ne $c.name "gateway" }}
  {{- /* Headless, so that a gateway learns each replica's address and spreads its calls. */}}
  clusterIP: None
  {{- end }}
  selector:
    {{- include "sessiond.selector" (list $ $c.name) | nindent 4 }}
  ports:
    - {name: {{ $c.port.name }}, port: {{ $c.port.number }}, targetPort: {{ $c.port.name }}}
    - {name: admin, port: 7422, targetPort: admin}
{{- end }}
