{{/* These take (list $ COMPONENT). */}}

{{/*
The Secrets that a component mounts, as YAML, by volume name. `files` maps each flag to the
key that it reads, so that a pod is given no key that it has no flag for.
*/}}
{{- define "sessiond.secrets" -}}
{{- $v := (first .).Values -}}
{{- $gateway := eq (last .).name "gateway" -}}
{{- $generated := printf "%s-generated" (include "sessiond.fullname" (first .)) -}}
{{- if and $gateway $v.auth.enabled }}
{{- with $v.auth.keys.secretName }}
keys:
  secretName: {{ quote . }}
  files: {keys-file: {{ quote $v.auth.keys.key }}}
{{- end }}
events-token-secret:
  secretName: {{ $v.auth.eventsTokenSecret.secretName | default $generated | quote }}
  files: {events-token-secret-file: {{ quote $v.auth.eventsTokenSecret.key }}}
{{- end }}
{{- if and $gateway $v.tls.public.secretName }}
public-tls:
  secretName: {{ quote $v.tls.public.secretName }}
  files: {tls-cert-file: tls.crt, tls-key-file: tls.key}
{{- end }}
{{- if eq $v.mode "split" }}
internal-secret:
  secretName: {{ $v.auth.internalSecret.secretName | default $generated | quote }}
  files: {internal-secret-file: {{ quote $v.auth.internalSecret.key }}}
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
{{- with $v.auth.oidc.issuer }}
- {{ printf "--oidc-issuer=%s" . | quote }}
- {{ printf "--oidc-audience=%s" $v.auth.oidc.audience | quote }}
{{- end }}
{{- if not $v.auth.enabled }}
{{- $host := printf "%s.%s" $c.fullname $root.Release.Namespace }}
- --allow-unauthenticated
- --allowed-hosts={{ $c.fullname }},{{ $host }},{{ $host }}.svc,{{ $host }}.svc.cluster.local{{ if $v.ingress.enabled }},{{ $v.ingress.host }}{{ end }}
{{- end }}
{{- end }}
{{- range $flag, $values := $c.flags }}
{{- range ternary $values (list $values) (kindIs "slice" $values) }}
{{- /* toJson keeps a large number from being written with an exponent. */}}
- {{ printf "--%s=%s" $flag (ternary . (toJson .) (kindIs "string" .)) | quote }}
{{- end }}
{{- end }}
{{- end -}}
