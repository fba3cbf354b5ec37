{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.admin.secretName) }}
{{- range $c := include "sessiond.components" . | fromJsonArray }}
{{- $secrets := include "sessiond.secrets" (list $ $c) | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sessiond.metadata" (list $ $c.fullname $c.name) | nindent 2 }}
spec:
  {{- if not $c.autoscaling.enabled }}
  replicas: {{ int $c.replicas }}
  {{- end }}
  strategy:
    {{- if $.Values.sqlite.enabled }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 25%
    {{- end }}
  selector:
    matchLabels:
      {{- include "sessiond.selector" (list $ $c.name) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "sessiond.labels" (list $ $c.name) | fromYaml) $c.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "sessiond/stored-format" (include "sessiond.storedFormat" $)) $c.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "sessiond.pod" $c | nindent 6 }}
      {{- /* The margin is for the last calls to the stores. */}}
      terminationGracePeriodSeconds: {{ add $c.drain.delaySeconds $c.drain.timeoutSeconds 15 }}
      topologySpreadConstraints:
        {{- with $c.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "sessiond.selector" (list $ $c.name) | nindent 14 }}
        {{- end }}
      containers:
        - {{ include "sessiond.container" (list $ $c) | indent 10 | trim }}
          args:
            {{- include "sessiond.args" (list $ $c) | nindent 12 }}
          {{- with include "sessiond.env" (list false $c) | trim }}
          env:
            {{- nindent 12 . }}
          {{- end }}
          ports:
            - {name: {{ $c.port.name }}, containerPort: {{ $c.port.number }}}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
            periodSeconds: 2
            {{- /* SQLite is migrated at the start, which takes as long as its file is large. */}}
            failureThreshold: {{ ternary 7200 60 $.Values.sqlite.enabled }}
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 3
          {{- if or $secrets $.Values.sqlite.enabled $c.volumeMounts }}
          volumeMounts:
            {{- /* No subPath, which would keep a changed Secret from reaching the pod. */}}
            {{- range $volume, $_ := $secrets }}
            - {name: {{ $volume }}, mountPath: /etc/sessiond/{{ $volume }}, readOnly: true}
            {{- end }}
            {{- if $.Values.sqlite.enabled }}
            - {name: sqlite, mountPath: /var/lib/sessiond}
            - {name: sqlite-temp, mountPath: /tmp}
            {{- end }}
            {{- with $c.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or $secrets $.Values.sqlite.enabled $c.volumes }}
      volumes:
        {{- range $volume, $secret := $secrets }}
        - name: {{ $volume }}
          secret:
            secretName: {{ quote $secret.secretName }}
            defaultMode: 288 {{- /* 0440 */}}
            items:
              {{- range $secret.files }}
              - {key: {{ quote . }}, path: {{ quote . }}}
              {{- end }}
        {{- end }}
        {{- if $.Values.sqlite.enabled }}
        - name: sqlite
          persistentVolumeClaim:
            claimName: {{ include "sessiond.fullname" $ }}-sqlite
        - name: sqlite-temp
          emptyDir: {}
        {{- end }}
        {{- with $c.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}
