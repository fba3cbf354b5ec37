{{- /*
A render cannot hold a generated secret: `helm template` cannot see the cluster, and would make a new one each time.
So a Job creates each Secret that is absent. Its account may create Secrets, and may not read or change any.
*/}}
{{- $generated := include "sessiond.generatedSecrets" . | fromYaml }}
{{- if $generated }}
{{- $name := printf "%s-secrets" (include "sessiond.fullname" .) }}
{{- $c := include "sessiond.components" . | fromJsonArray | first }}
{{- $_ := set $c "serviceAccountName" $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sessiond.metadata" (list $ $name "secrets") | nindent 2 }}
  {{- include "sessiond.hook" -3 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "sessiond.metadata" (list $ $name "secrets") | nindent 2 }}
  {{- include "sessiond.hook" -3 | nindent 2 }}
rules:
  {{- /* Kubernetes cannot limit create by name. */}}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "sessiond.metadata" (list $ $name "secrets") | nindent 2 }}
  {{- include "sessiond.hook" -2 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "sessiond.metadata" (list $ $name "secrets") | nindent 2 }}
  {{- include "sessiond.hook" -1 | nindent 2 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- merge (include "sessiond.labels" (list $ "secrets") | fromYaml) $c.podLabels | toYaml | nindent 8 }}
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
            - create-secrets
            - --namespace={{ .Release.Namespace }}
            - --account=/etc/sessiond/account/
            - --from=/etc/sessiond/previous/
            {{- range $key, $secret := $generated }}
            - --secret={{ $secret.secretName }}={{ $key }}
            {{- end }}
          volumeMounts:
            - {name: account, mountPath: /etc/sessiond/account, readOnly: true}
            - {name: previous, mountPath: /etc/sessiond/previous, readOnly: true}
      volumes:
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 600}
              - configMap:
                  name: kube-root-ca.crt
                  items:
                    - {key: ca.crt, path: ca.crt}
        {{- /* Version 0.1.0 of the chart kept both values in this Secret, which the upgrade removes. */}}
        - name: previous
          secret:
            secretName: {{ include "sessiond.fullname" . }}-generated
            optional: true
            defaultMode: 288 {{- /* 0440 */}}
            items:
              {{- range $key, $secret := $generated }}
              - {key: {{ quote $secret.previousKey }}, path: {{ $key }}}
              {{- end }}
{{- end }}
