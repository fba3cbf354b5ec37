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
{{- $c := last . -}}
{{- range $service, $store := $c.stores }}
- name: SESSIOND_{{ upper $service }}_STORE
  valueFrom:
    secretKeyRef:
      name: {{ $store.secretName | quote }}
      key: {{ and $migrating $store.migrationKey | default $store.key | quote }}
{{- if and $store.listenKey (eq $service "signal") (not $migrating) }}
- name: SESSIOND_SIGNAL_LISTEN_STORE
  valueFrom:
    secretKeyRef:
      name: {{ $store.secretName | quote }}
      key: {{ $store.listenKey | quote }}
{{- end }}
{{- end }}
{{- $env := dict }}
{{- if and $c.poolSize (not $migrating) }}
{{- $_ := set $env "SESSIOND_STORE_MAX_CONNECTIONS" (toString (int $c.poolSize)) }}
{{- end }}
{{- if and $c.webhooks.urlKey (not $migrating) }}
{{- $_ := set $env "SESSIOND_WEBHOOK_URL" (dict "valueFrom" (dict "secretKeyRef" (dict "name" $c.webhooks.secretName "key" $c.webhooks.urlKey))) }}
{{- end }}
{{- with dig "resources" "limits" "memory" "" $c }}
{{- /* The rest is for the memory that the Go runtime does not count. */}}
{{- $_ := set $env "GOMEMLIMIT" (include "sessiond.bytes" . | mulf 0.9 | int64 | toString) }}
{{- end }}
{{- range $name, $value := $c.env }}
{{- $_ := set $env $name $value }}
{{- end }}
{{- range $name, $value := $env }}
- name: {{ $name | quote }}
  {{- toYaml (ternary (dict "value" $value) $value (kindIs "string" $value)) | nindent 2 }}
{{- end }}
{{- end -}}

{{/* Takes a Kubernetes quantity, such as 1.5Gi, 500M or 1e9. */}}
{{- define "sessiond.bytes" -}}
{{- $units := dict "" 1 "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $number := regexFind "^[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?" (toString .) -}}
{{- $unit := trimPrefix $number (toString .) -}}
{{- if not (and $number (hasKey $units $unit)) -}}
  {{- fail (printf "resources.limits.memory is %v, which is not a quantity such as 512Mi or 2Gi" .) -}}
{{- end -}}
{{- mulf $number (get $units $unit) | int64 -}}
{{- end -}}
