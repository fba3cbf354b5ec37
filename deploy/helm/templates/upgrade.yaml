{{- /*
Refuses an upgrade while servers of an older stored format are running: the migration hook would change
the store under them, and they would not notice. It renders nothing. With SQLite the old pod stops first.
*/ -}}
{{- if and .Release.IsUpgrade (not .Values.sqlite.enabled) -}}
{{- $components := include "sessiond.services" . | splitList " " | concat (list "gateway") -}}
{{- $running := dict -}}
{{- /* Pods are listed too, since one that is draining may have outlived its Deployment. */ -}}
{{- $deployments := (lookup "apps/v1" "Deployment" .Release.Namespace "").items | default list -}}
{{- $pods := (lookup "v1" "Pod" .Release.Namespace "").items | default list -}}
{{- $servers := list -}}
{{- range $deployments -}}
  {{- if .spec.replicas -}}
    {{- $servers = append $servers .spec.template.metadata -}}
  {{- end -}}
{{- end -}}
{{- range $pods -}}
  {{- if not (has .status.phase (list "Succeeded" "Failed")) -}}
    {{- $servers = append $servers .metadata -}}
  {{- end -}}
{{- end -}}
{{- $format := include "sessiond.storedFormat" . | int -}}
{{- range $servers -}}
  {{- $component := dig "labels" "app.kubernetes.io/component" "" . -}}
  {{- $ours := and (eq (dig "labels" "app.kubernetes.io/name" "" .) "sessiond") (eq (dig "labels" "app.kubernetes.io/instance" "" .) $.Release.Name) -}}
  {{- if and $ours (has $component $components) (lt (dig "annotations" "sessiond/stored-format" "1" . | int) $format) -}}
    {{- $_ := set $running $component true -}}
  {{- end -}}
{{- end -}}
{{- if $running -}}
  {{- /* Scaling to zero would not do: an autoscaler leaves such a Deployment at zero, even after the upgrade. */ -}}
  {{- $stop := printf "kubectl --namespace %s delete deployment --cascade=foreground --selector app.kubernetes.io/name=sessiond,app.kubernetes.io/instance=%s" .Release.Namespace .Release.Name -}}
  {{- fail (printf "this version writes stored format %d, and cannot share a store with the older servers that are running (%s). Stop them, and upgrade again once their pods have gone. The upgrade creates the Deployments anew.\n\n  %s" $format (keys $running | sortAlpha | join ", ") $stop) -}}
{{- end -}}
{{- end -}}
