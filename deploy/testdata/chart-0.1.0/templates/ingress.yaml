{{- if .Values.ingress.enabled }}
{{- $gateway := printf "%s-gateway" (include "sessiond.fullname" .) }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "sessiond.metadata" (list $ $gateway "gateway") | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tls.secretName }}
  tls:
    - hosts: [{{ quote $.Values.ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $gateway }}
                port:
                  name: public
{{- end }}
