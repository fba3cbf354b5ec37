{{- $keys := list }}
{{- if and (eq .Values.mode "split") (not .Values.auth.internalSecret.secretName) }}
{{- $keys = append $keys .Values.auth.internalSecret.key }}
{{- end }}
{{- if and .Values.auth.enabled (not .Values.auth.eventsTokenSecret.secretName) }}
{{- $keys = append $keys .Values.auth.eventsTokenSecret.key }}
{{- end }}
{{- if $keys }}
{{- $name := printf "%s-generated" (include "sessiond.fullname" .) }}
{{- /* A new value would reach the pods at different moments, and they would refuse each other meanwhile. */}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "sessiond.metadata" (list $ $name "gateway") | nindent 2 }}
type: Opaque
data:
  {{- range $keys }}
  {{ quote . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
