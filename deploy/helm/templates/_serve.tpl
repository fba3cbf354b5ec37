{{/* The Secrets that the chart has to create, as YAML, by their one key. Takes $. */}}
{{- define "sessiond.generatedSecrets" -}}
{{- $auth := .Values.auth -}}
{{- if and (eq .Values.mode "split") (not $auth.internalSecret.secretName) }}
internal-secret:
  secretName: {{ include "sessiond.fullname" . }}-generated-internal
  previousKey: {{ quote $auth.internalSecret.key }}
{{- end }}
{{- if not $auth.eventsTokenSecret.secretName }}
events-token-secret:
  secretName: {{ include "sessiond.fullname" . }}-generated-events-token
  previousKey: {{ quote $auth.eventsTokenSecret.key }}
{{- end }}
{{- end -}}

{{/* An entry of sessiond.secrets for a secret that may be generated. Takes (list $ NAME VALUES). */}}
{{- define "sessiond.sharedSecret" -}}
{{- $name := index . 1 -}}
{{- $generated := get (include "sessiond.generatedSecrets" (first .) | fromYaml) $name -}}
{{ $name }}:
  secretName: {{ ($generated | default (last .)).secretName | quote }}
  files: { {{- $name }}-file: {{ ternary (last .).key $name (empty $generated) | quote }}}
{{- end -}}

{{/* These take (list $ COMPONENT). */}}

{{/*
The Secrets that a component mounts, as YAML, by volume name. `files` maps each flag to the
key that it reads, so that a pod is given no key that it has no flag for.
*/}}
{{- define "sessiond.secrets" -}}
{{- $v := (first .).Values -}}
{{- $gateway := eq (last .).name "gateway" -}}
{{- if and $gateway $v.auth.enabled }}
{{- with $v.auth.keys.secretName }}
keys:
  secretName: {{ quote . }}
  files: {keys-file: {{ quote $v.auth.keys.key }}}
{{- end }}
{{- end }}
{{- if $gateway }}
{{- /* A user token is checked even without authentication, by whichever gateway gets it. */}}
{{ include "sessiond.sharedSecret" (list (first .) "events-token-secret" $v.auth.eventsTokenSecret) }}
{{- with $v.webhooks.secretName }}
webhooks:
  secretName: {{ quote . }}
  files: {webhook-secret-file: {{ quote $v.webhooks.key }}}
{{- end }}
{{- end }}
{{- if and $gateway $v.tls.public.secretName }}
public-tls:
  secretName: {{ quote $v.tls.public.secretName }}
  files: {tls-cert-file: tls.crt, tls-key-file: tls.key}
{{- end }}
{{- if eq $v.mode "split" }}
{{ include "sessiond.sharedSecret" (list (first .) "internal-secret" $v.auth.internalSecret) }}
{{- with $v.tls.internal.secretName }}
internal-tls:
  secretName: {{ quote . }}
  files: {internal-tls-cert-file: tls.crt, internal-tls-key-file: tls.key, internal-tls-ca-file: ca.crt}
{{- end }}
{{- end }}
{{- with $v.tls.admin.secretName }}
admin-tls:
  secretName: {{ quote . }}
  files: {admin-tls-cert-file: tls.crt, admin-tls-key-file: tls.key}
{{- end }}
{{- end -}}

{{- define "sessiond.args" -}}
{{- $root := first . -}}
{{- $v := $root.Values -}}
{{- $c := last . -}}
- serve
- --target={{ $c.target }}
- --{{ ternary "listen" "internal-listen" (eq $c.name "gateway") }}=:{{ $c.port.number }}
- --admin-listen=:7422
- --drain-delay={{ int $c.drain.delaySeconds }}s
- --drain-timeout={{ int $c.drain.timeoutSeconds }}s
{{- if $v.sqlite.enabled }}
- --store=sqlite:/var/lib/sessiond/sessiond.db
{{- end }}
{{- if eq $c.target "gateway" }}
{{- range include "sessiond.services" $root | splitList " " }}
- --{{ . }}-url=dns+http{{ if $v.tls.internal.secretName }}s{{ end }}://{{ include "sessiond.fullname" $root }}-{{ . }}.{{ $root.Release.Namespace }}.svc:7421
{{- end }}
{{- end }}
{{- range $volume, $secret := include "sessiond.secrets" . | fromYaml }}
{{- range $flag, $key := $secret.files }}
- --{{ $flag }}=/etc/sessiond/{{ $volume }}/{{ $key }}
{{- end }}
{{- end }}
{{- if eq $c.name "gateway" }}
{{- with $v.webhooks.url }}
- {{ printf "--webhook-url=%s" . | quote }}
{{- end }}
{{- with $v.auth.oidc.issuer }}
- {{ printf "--oidc-issuer=%s" . | quote }}
- {{ printf "--oidc-audience=%s" $v.auth.oidc.audience | quote }}
{{- end }}
{{- with $v.auth.oidc.clientId }}
- {{ printf "--oidc-client-id=%s" . | quote }}
{{- range $v.auth.oidc.scopes }}
- {{ printf "--oidc-scopes=%s" . | quote }}
{{- end }}
{{- range $name, $value := $v.auth.oidc.authParams }}
- {{ printf "--oidc-auth-params=%s=%s" $name (replace "," "\\," $value) | quote }}
{{- end }}
{{- end }}
{{- if not $v.auth.enabled }}
{{- $host := printf "%s.%s" $c.fullname $root.Release.Namespace }}
- --allow-unauthenticated
- --allowed-hosts={{ $c.fullname }},{{ $host }},{{ $host }}.svc,{{ $host }}.svc.cluster.local
{{- end }}
{{- end }}
{{- range $flag, $values := $c.flags }}
{{- range ternary $values (list $values) (kindIs "slice" $values) }}
{{- /* toJson keeps a large number from being written with an exponent. */}}
- {{ printf "--%s=%s" $flag (ternary . (toJson .) (kindIs "string" .)) | quote }}
{{- end }}
{{- end }}
{{- end -}}
