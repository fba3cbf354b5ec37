{{/* What a component's pods share with its migration Job. */}}

{{/* Takes the component. */}}
{{- define "sessiond.pod" -}}
automountServiceAccountToken: false
{{- /* Kubernetes would set SESSIOND_* variables for each Service named sessiond-*, and flags are read from those. */}}
enableServiceLinks: false
securityContext:
  {{- toYaml .podSecurityContext | nindent 2 }}
{{- range $key, $value := pick . "imagePullSecrets" "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ toYaml (dict $key $value) }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "sessiond.container" -}}
{{- $c := last . -}}
name: sessiond
image: {{ printf "%s:%s" $c.image.repository ($c.image.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $c.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- with $c.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* Takes (list MIGRATING COMPONENT). */}}
{{- define "sessiond.env" -}}
{{- $migrating := first . -}}
{{- range $service, $store := (last .).stores }}
- name: SESSIOND_{{ upper $service }}_STORE
  valueFrom:
    secretKeyRef:
      name: {{ $store.secretName | quote }}
      key: {{ and $migrating $store.migrationKey | default $store.key | quote }}
{{- end }}
{{- range $name, $value := (last .).env }}
- name: {{ $name | quote }}
  {{- toYaml (ternary (dict "value" $value) $value (kindIs "string" $value)) | nindent 2 }}
{{- end }}
{{- end -}}
