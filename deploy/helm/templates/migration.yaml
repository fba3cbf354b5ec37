{{- /*
Each service migrates with its own image, since each has its own tag. On a first install a
hook runs before the release's other objects exist, so a Job refers to none of them.
*/}}
{{- range $c := include "sessiond.components" . | fromJsonArray }}
{{- if and $.Values.migration.enabled $c.stores }}
{{- /* Another component label keeps the pod out of the Service and the disruption budget. */}}
{{- $label := printf "%s-migrate" $c.name }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "sessiond.metadata" (list $ (printf "%s-migrate" $c.fullname) $label) | nindent 2 }}
  {{- include "sessiond.hook" 0 | nindent 2 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ int $.Values.migration.timeoutSeconds }}
  template:
    metadata:
      labels:
        {{- merge (include "sessiond.labels" (list $ $label) | fromYaml) $c.podLabels | toYaml | nindent 8 }}
      {{- with $c.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "sessiond.pod" $c | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "sessiond.container" (list $ $c) | indent 10 | trim }}
          args:
            - migrate
            - --target={{ $c.target }}
          env:
            {{- include "sessiond.env" (list true $c) | trim | nindent 12 }}
          {{- with $c.volumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $c.volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
