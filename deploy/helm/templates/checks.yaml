{{- /* Refuses the values that the schema allows but that cannot work together. It renders nothing. */ -}}
{{- $v := .Values -}}
{{- $gateway := $v.gateway | default dict -}}

{{- if and $v.auth.enabled (not $v.auth.keys.secretName) (not $v.auth.oidc.issuer) -}}
  {{- fail "nobody could authenticate: set auth.keys.secretName or auth.oidc.issuer, or else auth.enabled=false" -}}
{{- end -}}
{{- if ne (empty $v.auth.oidc.issuer) (empty $v.auth.oidc.audience) -}}
  {{- fail "set both auth.oidc.issuer and auth.oidc.audience" -}}
{{- end -}}
{{- if and $v.auth.oidc.clientId (not $v.auth.oidc.issuer) -}}
  {{- fail "auth.oidc.clientId needs auth.oidc.issuer" -}}
{{- end -}}
{{- if and $v.auth.oidc.issuer (not $v.auth.enabled) -}}
  {{- fail "auth.oidc needs auth.enabled=true" -}}
{{- end -}}
{{- if and $v.auth.internalSecret.secretName (deepEqual $v.auth.internalSecret $v.auth.eventsTokenSecret) -}}
  {{- fail "every service could sign user tokens and events tokens: make auth.internalSecret.key and auth.eventsTokenSecret.key differ" -}}
{{- end -}}
{{- if and $v.ingress.enabled (not $v.auth.enabled) -}}
  {{- fail "an Ingress would let anyone read and change every session: set auth.enabled=true, or ingress.enabled=false" -}}
{{- end -}}
{{- if and $v.ingress.enabled (not $v.ingress.host) -}}
  {{- fail "set ingress.host" -}}
{{- end -}}
{{- if ne (empty $v.webhooks.secretName) (empty (or $v.webhooks.url $v.webhooks.urlKey)) -}}
  {{- fail "set both webhooks.secretName and webhooks.url, or webhooks.urlKey in place of the URL" -}}
{{- end -}}
{{- if and $v.webhooks.url $v.webhooks.urlKey -}}
  {{- fail "set only one of webhooks.url and webhooks.urlKey" -}}
{{- end -}}
{{- if contains "@" (toString $v.webhooks.url) -}}
  {{- fail "webhooks.url would show its password in the manifest: put the URL in the Secret, and set webhooks.urlKey" -}}
{{- end -}}
{{- if $gateway.store -}}
  {{- fail "the gateway has no store: set defaults.store, or a service's own" -}}
{{- end -}}

{{- if $v.sqlite.enabled -}}
  {{- if eq $v.mode "split" -}}
    {{- fail "sqlite.enabled needs mode=all-in-one" -}}
  {{- end -}}
  {{- if or (gt (int $gateway.replicas) 1) (dig "autoscaling" "enabled" false $gateway) -}}
    {{- fail "SQLite allows one replica: unset gateway.replicas and gateway.autoscaling, or use defaults.store in place of sqlite.enabled" -}}
  {{- end -}}
{{- end -}}

{{- range $service := include "sessiond.services" . | splitList " " -}}
  {{- if and (ne $service "signal") (dig "store" "listenKey" "" (get $v $service | default dict)) -}}
    {{- fail (printf "only the signal service listens: set signal.store.listenKey in place of %s.store.listenKey" $service) -}}
  {{- end -}}
  {{- range $key, $_ := get $v $service | default dict -}}
    {{- if and $v.sqlite.enabled (eq $key "store") -}}
      {{- fail (printf "%s.store would be ignored: unset it, or sqlite.enabled" $service) -}}
    {{- else if and (ne $v.mode "split") (ne $key "store") -}}
      {{- fail (printf "%s has no pods in all-in-one mode: set gateway.%s in place of %s.%s" $service $key $service $key) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- range $c := include "sessiond.components" . | fromJsonArray -}}
  {{- range $service, $store := $c.stores -}}
    {{- if not (and $store.secretName $store.key) -}}
      {{- fail (printf "%s has no store: set defaults.store.secretName or %s.store.secretName, and its key, or try mode=all-in-one with sqlite.enabled=true" $service $service) -}}
    {{- end -}}
  {{- end -}}
  {{- if and $c.autoscaling.enabled (gt (int $c.replicas) (int $c.autoscaling.maxReplicas)) -}}
    {{- fail (printf "%s.replicas is the least that autoscaling keeps: raise %s.autoscaling.maxReplicas to match" $c.name $c.name) -}}
  {{- end -}}
  {{- if and $c.serviceMonitor.enabled $v.tls.admin.secretName (not $c.serviceMonitor.tlsConfig) -}}
    {{- fail "Prometheus could not check the certificate of tls.admin: set defaults.serviceMonitor.tlsConfig" -}}
  {{- end -}}
  {{- if and (eq $c.name "gateway") (not $v.auth.enabled) -}}
    {{- range $c.networkPolicy.publicFrom -}}
      {{- if .ipBlock -}}
        {{- fail "an ipBlock in networkPolicy.publicFrom admits callers from beyond the cluster: set auth.enabled=true, or select pods" -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- range $flag, $values := $c.flags -}}
    {{- if eq $flag "signal-listen-store" -}}
      {{- fail "the flag signal-listen-store would show a store's URL in the manifest: put the URL in the store's Secret, and set signal.store.listenKey" -}}
    {{- else if regexMatch "(^|-)store$" $flag -}}
      {{- fail (printf "the flag %s would show a store's URL in the manifest: set store.secretName" $flag) -}}
    {{- else if regexMatch "^(target|(internal-|admin-)?listen|drain-.*|allow-unauthenticated)$" $flag -}}
      {{- fail (printf "the chart sets the flag %s itself: see mode, drain and auth.enabled" $flag) -}}
    {{- else if and (has $flag (list "keys-file" "oidc-issuer" "internal-secret-file")) (has "" (ternary $values (list $values) (kindIs "slice" $values))) -}}
      {{- fail (printf "an empty flag %s would turn authentication off: see auth.enabled" $flag) -}}
    {{- end -}}
  {{- end -}}
  {{- range $name, $_ := $c.env -}}
    {{- if eq $name "SESSIOND_SIGNAL_LISTEN_STORE" -}}
      {{- fail "the chart sets the stores itself: set signal.store.listenKey in place of env.SESSIOND_SIGNAL_LISTEN_STORE" -}}
    {{- else if regexMatch "^SESSIOND_(.*_)?STORE$" $name -}}
      {{- fail (printf "the chart sets the stores itself: set store.secretName in place of env.%s" $name) -}}
    {{- else if eq $name "SESSIOND_ALLOW_UNAUTHENTICATED" -}}
      {{- fail "the chart sets SESSIOND_ALLOW_UNAUTHENTICATED itself: see auth.enabled" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
