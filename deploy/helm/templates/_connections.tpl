{{/*
Takes the list of components, and sets the poolSize of each that has stores. The components that name
the same store share its maxConnections, and the count is that of the worst moment:
  - each has twice its most replicas, since a rollout's old pods keep their connections while they drain;
  - each pod of the signal service has one more connection, for LISTEN;
  - every migration Job runs at once, with two connections.
*/}}
{{- define "sessiond.sizePools" -}}
{{- $uses := dict -}}
{{- range $c := . -}}
  {{- $pods := mul 2 (ternary $c.autoscaling.maxReplicas $c.replicas $c.autoscaling.enabled) -}}
  {{- range $service, $store := $c.stores -}}
    {{- $id := printf "the key %s of the Secret %s" $store.key $store.secretName -}}
    {{- $budget := $store.maxConnections | default 90 -}}
    {{- $use := get $uses $id | default (dict "budget" $budget "pools" 0 "others" 0 "components" dict) -}}
    {{- $_ := set $uses $id $use -}}
    {{- $_ = set $use "budget" (min $use.budget $budget) -}}
    {{- /* The services of one pod share a pool. */ -}}
    {{- if not (hasKey $use.components $c.name) -}}
      {{- $_ = set $use.components $c.name $c -}}
      {{- $_ = set $use "pools" (add $use.pools $pods) -}}
      {{- $_ = set $use "others" (add $use.others 2) -}}
    {{- end -}}
    {{- if eq $service "signal" -}}
      {{- $_ = set $use "others" (add $use.others $pods) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $id, $use := $uses -}}
  {{- $size := div (sub $use.budget $use.others) $use.pools -}}
  {{- if lt $size 2 -}}
    {{- fail (printf "the database in %s needs %d connections during a rollout, and store.maxConnections is %d: raise that to what the server or its pooler allows, or lower replicas and autoscaling.maxReplicas" $id (add (mul 2 $use.pools) $use.others) $use.budget) -}}
  {{- end -}}
  {{- range $c := $use.components -}}
    {{- $_ := set $c "poolSize" (min $size ($c.poolSize | default $size)) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
