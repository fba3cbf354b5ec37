{{/* 43 leaves room for the longest suffix, -idempotency-migrate. */}}
{{- define "sessiond.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-sessiond" .Release.Name) (contains "sessiond" .Release.Name) -}}
{{- .Values.fullnameOverride | default ($name | replace "." "-" | trunc 43 | trimSuffix "-") -}}
{{- end -}}

{{/* The stored format that this chart's appVersion writes. */}}
{{- define "sessiond.storedFormat" -}}
2
{{- end -}}

{{- define "sessiond.services" -}}
lease records inbox signal idempotency tasks
{{- end -}}

{{/*
The components that have pods, as a JSON list. Each is its values over the defaults, and:
  name, fullname   its own name, and that of its objects
  target           its --target
  port             the name and number of the port that it serves calls on
  stores           the store of each service that it runs on a database server
  webhooks         the values of that name, if it is the gateway
  poolSize         the connections that each of its pods may have to each of those
*/}}
{{- define "sessiond.components" -}}
{{- $services := include "sessiond.services" . | splitList " " -}}
{{- $split := eq .Values.mode "split" -}}
{{- $components := list -}}
{{- range $name := ternary (prepend $services "gateway") (list "gateway") $split -}}
  {{- $c := mergeOverwrite (deepCopy $.Values.defaults) (deepCopy (get $.Values $name | default dict)) -}}
  {{- $_ := set $c "name" $name -}}
  {{- $_ = set $c "fullname" (printf "%s-%s" (include "sessiond.fullname" $) $name) -}}
  {{- $_ = set $c "target" (ternary $name "all" $split) -}}
  {{- $_ = set $c "port" (ternary (dict "name" "public" "number" 7420) (dict "name" "internal" "number" 7421) (eq $name "gateway")) -}}
  {{- $_ = set $c "stores" dict -}}
  {{- $_ = set $c "webhooks" (ternary $.Values.webhooks dict (eq $name "gateway")) -}}
  {{- $_ = set $c.autoscaling "maxReplicas" ($c.autoscaling.maxReplicas | default (max $c.replicas (ternary 6 3 (eq $name "gateway")))) -}}
  {{- if $.Values.sqlite.enabled -}}
    {{- $c = mergeOverwrite $c (dict "replicas" 1 "autoscaling" (dict "enabled" false) "podDisruptionBudget" (dict "enabled" false)) -}}
  {{- else -}}
    {{- range $service := $services -}}
      {{- if has $c.target (list $service "all") -}}
        {{- $own := get $.Values $service | default dict -}}
        {{- $_ = set $c.stores $service (mergeOverwrite (deepCopy ($.Values.defaults.store | default dict)) ($own.store | default dict)) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- $components = append $components $c -}}
{{- end -}}
{{- include "sessiond.sizePools" $components -}}
{{- toJson $components -}}
{{- end -}}

{{/* These take (list $ COMPONENT). */}}
{{- define "sessiond.selector" -}}
app.kubernetes.io/name: sessiond
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "sessiond.labels" -}}
{{ include "sessiond.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{/* Takes (list $ NAME COMPONENT). */}}
{{- define "sessiond.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "sessiond.labels" (list (first .) (last .)) | nindent 2 }}
{{- end -}}

{{/* The annotations of an object that exists only before an install or upgrade. Takes its weight: lower ones come first. */}}
{{- define "sessiond.hook" -}}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}
