{{- if .Values.ingress.enabled }}
{{- $gateway := printf "%s-gateway" (include "sessiond.fullname" .) }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "sessiond.metadata" (list $ $gateway "gateway") | nindent 2 }}
  {{- /* A file may have 32 MiB, events must not be held back, and a call may wait for 10 minutes. */}}
  {{- $annotations := dict
    "nginx.ingress.kubernetes.io/proxy-body-size" "32m"
    "nginx.ingress.kubernetes.io/proxy-buffering" "off"
    "nginx.ingress.kubernetes.io/proxy-http-version" "1.1"
    "nginx.ingress.kubernetes.io/proxy-read-timeout" "660"
    "nginx.ingress.kubernetes.io/proxy-send-timeout" "660"
    "nginx.org/client-max-body-size" "32m"
    "nginx.org/proxy-buffering" "false"
    "nginx.org/proxy-read-timeout" "660s"
    "nginx.org/proxy-send-timeout" "660s" }}
  {{- if .Values.tls.public.secretName }}
  {{- $_ := set $annotations "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS" }}
  {{- $_ = set $annotations "nginx.org/ssl-services" $gateway }}
  {{- end }}
  annotations:
    {{- mergeOverwrite $annotations (.Values.ingress.annotations | default dict) | toYaml | nindent 4 }}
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
