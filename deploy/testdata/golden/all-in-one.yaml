---
# Source: sessiond/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessiond-gateway
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: gateway
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7420
    - ports:
        - port: 7422
      from:
        - namespaceSelector: {}
---
# Source: sessiond/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessiond-gateway
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: gateway
---
# Source: sessiond/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: sessiond-generated
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
type: Opaque
data:
  "events-token-secret": RANDOM
---
# Source: sessiond/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: sessiond-gateway
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
spec:
  selector:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
  ports:
    - {name: public, port: 7420, targetPort: public}
    - {name: admin, port: 7422, targetPort: admin}
---
# Source: sessiond/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessiond-gateway
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
spec:
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 25%
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/component: gateway
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: gateway
      containers:
        - name: sessiond
          image: "sessiond:0.1.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 250m
              memory: 256Mi
          args:
            - serve
            - --target=all
            - --listen=:7420
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --events-token-secret-file=/etc/sessiond/events-token-secret/events-token-secret
            - --keys-file=/etc/sessiond/keys/keys.jsonl
            - "--log-format=json"
          env:
            - name: SESSIOND_IDEMPOTENCY_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_INBOX_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_LEASE_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_RECORDS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_SIGNAL_STORE
              valueFrom:
                secretKeyRef:
                  name: "signal-store"
                  key: "url"
            - name: SESSIOND_TASKS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
          ports:
            - {name: public, containerPort: 7420}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTP}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTP}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTP}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: events-token-secret, mountPath: /etc/sessiond/events-token-secret, readOnly: true}
            - {name: keys, mountPath: /etc/sessiond/keys, readOnly: true}
      volumes:
        - name: events-token-secret
          secret:
            secretName: "sessiond-generated"
            defaultMode: 288
            items:
              - {key: "events-token-secret", path: "events-token-secret"}
        - name: keys
          secret:
            secretName: "sessiond-keys"
            defaultMode: 288
            items:
              - {key: "keys.jsonl", path: "keys.jsonl"}
---
# Source: sessiond/templates/autoscaler.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sessiond-gateway
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessiond-gateway
  minReplicas: 3
  maxReplicas: 6
  metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 75
          type: Utilization
      type: Resource
---
# Source: sessiond/templates/migration.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-gateway-migrate
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway-migrate
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: gateway-migrate
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.1.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 250m
              memory: 256Mi
          args:
            - migrate
            - --target=all
          env:
            - name: SESSIOND_IDEMPOTENCY_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_INBOX_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_LEASE_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_RECORDS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: SESSIOND_SIGNAL_STORE
              valueFrom:
                secretKeyRef:
                  name: "signal-store"
                  key: "url"
            - name: SESSIOND_TASKS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
