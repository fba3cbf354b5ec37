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
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
# Source: sessiond/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessiond-lease
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease
    app.kubernetes.io/managed-by: Helm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: lease
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7421
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: gateway
    - ports:
        - port: 7422
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
# Source: sessiond/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessiond-records
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records
    app.kubernetes.io/managed-by: Helm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: records
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7421
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: gateway
    - ports:
        - port: 7422
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
# Source: sessiond/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessiond-inbox
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox
    app.kubernetes.io/managed-by: Helm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: inbox
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7421
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: gateway
    - ports:
        - port: 7422
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
# Source: sessiond/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessiond-signal
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal
    app.kubernetes.io/managed-by: Helm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: signal
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7421
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: gateway
    - ports:
        - port: 7422
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
# Source: sessiond/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessiond-idempotency
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency
    app.kubernetes.io/managed-by: Helm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: idempotency
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7421
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: gateway
    - ports:
        - port: 7422
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
# Source: sessiond/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessiond-tasks
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks
    app.kubernetes.io/managed-by: Helm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: tasks
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7421
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: gateway
    - ports:
        - port: 7422
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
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
# Source: sessiond/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessiond-lease
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease
    app.kubernetes.io/managed-by: Helm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: lease
---
# Source: sessiond/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessiond-records
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records
    app.kubernetes.io/managed-by: Helm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: records
---
# Source: sessiond/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessiond-inbox
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox
    app.kubernetes.io/managed-by: Helm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: inbox
---
# Source: sessiond/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessiond-signal
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal
    app.kubernetes.io/managed-by: Helm
spec:
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: signal
---
# Source: sessiond/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessiond-idempotency
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency
    app.kubernetes.io/managed-by: Helm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: idempotency
---
# Source: sessiond/templates/dashboards.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: sessiond-dashboard-sample
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/managed-by: Helm
    grafana_dashboard: "1"
data:
  sessiond-dashboard-sample.json: "{\"title\": \"Sample\", \"legend\": \"{{service}}\"}\n"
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
# Source: sessiond/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: sessiond-lease
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease
    app.kubernetes.io/managed-by: Helm
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease
  ports:
    - {name: internal, port: 7421, targetPort: internal}
    - {name: admin, port: 7422, targetPort: admin}
---
# Source: sessiond/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: sessiond-records
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records
    app.kubernetes.io/managed-by: Helm
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records
  ports:
    - {name: internal, port: 7421, targetPort: internal}
    - {name: admin, port: 7422, targetPort: admin}
---
# Source: sessiond/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: sessiond-inbox
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox
    app.kubernetes.io/managed-by: Helm
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox
  ports:
    - {name: internal, port: 7421, targetPort: internal}
    - {name: admin, port: 7422, targetPort: admin}
---
# Source: sessiond/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: sessiond-signal
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal
    app.kubernetes.io/managed-by: Helm
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal
  ports:
    - {name: internal, port: 7421, targetPort: internal}
    - {name: admin, port: 7422, targetPort: admin}
---
# Source: sessiond/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: sessiond-idempotency
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency
    app.kubernetes.io/managed-by: Helm
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency
  ports:
    - {name: internal, port: 7421, targetPort: internal}
    - {name: admin, port: 7422, targetPort: admin}
---
# Source: sessiond/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: sessiond-tasks
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks
    app.kubernetes.io/managed-by: Helm
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks
  ports:
    - {name: internal, port: 7421, targetPort: internal}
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
      annotations:
        sessiond/stored-format: "2"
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
      imagePullSecrets:
      - name: registry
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
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=gateway
            - --listen=:7420
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --lease-url=dns+https://sessiond-lease.agents.svc:7421
            - --records-url=dns+https://sessiond-records.agents.svc:7421
            - --inbox-url=dns+https://sessiond-inbox.agents.svc:7421
            - --signal-url=dns+https://sessiond-signal.agents.svc:7421
            - --idempotency-url=dns+https://sessiond-idempotency.agents.svc:7421
            - --tasks-url=dns+https://sessiond-tasks.agents.svc:7421
            - --admin-tls-cert-file=/etc/sessiond/admin-tls/tls.crt
            - --admin-tls-key-file=/etc/sessiond/admin-tls/tls.key
            - --events-token-secret-file=/etc/sessiond/events-token-secret/events-token-secret
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --internal-tls-ca-file=/etc/sessiond/internal-tls/ca.crt
            - --internal-tls-cert-file=/etc/sessiond/internal-tls/tls.crt
            - --internal-tls-key-file=/etc/sessiond/internal-tls/tls.key
            - --tls-cert-file=/etc/sessiond/public-tls/tls.crt
            - --tls-key-file=/etc/sessiond/public-tls/tls.key
            - --webhook-secret-file=/etc/sessiond/webhooks/webhook-secret
            - "--oidc-issuer=https://login.example.com"
            - "--oidc-audience=sessiond"
            - "--oidc-client-id=sessiond-console"
            - "--oidc-scopes=openid"
            - "--oidc-scopes=offline_access"
            - "--oidc-auth-params=audience=sessiond"
            - "--cors-origins=https://app.example.com"
            - "--cors-origins=https://admin.example.com"
            - "--log-format=json"
            - "--tenant-max-parked=1000000"
            - "--tenant-rate=2000"
          env:
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
            - name: "SESSIOND_WEBHOOK_URL"
              valueFrom:
                secretKeyRef:
                  key: url
                  name: webhooks
          ports:
            - {name: public, containerPort: 7420}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: admin-tls, mountPath: /etc/sessiond/admin-tls, readOnly: true}
            - {name: events-token-secret, mountPath: /etc/sessiond/events-token-secret, readOnly: true}
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: internal-tls, mountPath: /etc/sessiond/internal-tls, readOnly: true}
            - {name: public-tls, mountPath: /etc/sessiond/public-tls, readOnly: true}
            - {name: webhooks, mountPath: /etc/sessiond/webhooks, readOnly: true}
      volumes:
        - name: admin-tls
          secret:
            secretName: "admin-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: events-token-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "events-token-secret", path: "events-token-secret"}
        - name: internal-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: internal-tls
          secret:
            secretName: "internal-tls"
            defaultMode: 288
            items:
              - {key: "ca.crt", path: "ca.crt"}
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: public-tls
          secret:
            secretName: "public-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: webhooks
          secret:
            secretName: "webhooks"
            defaultMode: 288
            items:
              - {key: "webhook-secret", path: "webhook-secret"}
---
# Source: sessiond/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessiond-lease
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease
    app.kubernetes.io/managed-by: Helm
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 25%
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: lease
  template:
    metadata:
      labels:
        app.kubernetes.io/component: lease
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
      annotations:
        sessiond/stored-format: "2"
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
      imagePullSecrets:
      - name: registry
      terminationGracePeriodSeconds: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: lease
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=lease
            - --internal-listen=:7421
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --admin-tls-cert-file=/etc/sessiond/admin-tls/tls.crt
            - --admin-tls-key-file=/etc/sessiond/admin-tls/tls.key
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --internal-tls-ca-file=/etc/sessiond/internal-tls/ca.crt
            - --internal-tls-cert-file=/etc/sessiond/internal-tls/tls.crt
            - --internal-tls-key-file=/etc/sessiond/internal-tls/tls.key
            - "--log-format=json"
          env:
            - name: SESSIOND_LEASE_STORE
              valueFrom:
                secretKeyRef:
                  name: "lease-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "14"
          ports:
            - {name: internal, containerPort: 7421}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: admin-tls, mountPath: /etc/sessiond/admin-tls, readOnly: true}
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: internal-tls, mountPath: /etc/sessiond/internal-tls, readOnly: true}
      volumes:
        - name: admin-tls
          secret:
            secretName: "admin-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: internal-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: internal-tls
          secret:
            secretName: "internal-tls"
            defaultMode: 288
            items:
              - {key: "ca.crt", path: "ca.crt"}
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
---
# Source: sessiond/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessiond-records
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records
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
      app.kubernetes.io/component: records
  template:
    metadata:
      labels:
        app.kubernetes.io/component: records
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
      annotations:
        sessiond/stored-format: "2"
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
      imagePullSecrets:
      - name: registry
      terminationGracePeriodSeconds: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: records
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.1"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 4Gi
            requests:
              cpu: 250m
              memory: 256Mi
          args:
            - serve
            - --target=records
            - --internal-listen=:7421
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --admin-tls-cert-file=/etc/sessiond/admin-tls/tls.crt
            - --admin-tls-key-file=/etc/sessiond/admin-tls/tls.key
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --internal-tls-ca-file=/etc/sessiond/internal-tls/ca.crt
            - --internal-tls-cert-file=/etc/sessiond/internal-tls/tls.crt
            - --internal-tls-key-file=/etc/sessiond/internal-tls/tls.key
            - "--log-format=json"
          env:
            - name: SESSIOND_RECORDS_STORE
              valueFrom:
                secretKeyRef:
                  name: "records-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "3865470566"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "14"
          ports:
            - {name: internal, containerPort: 7421}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: admin-tls, mountPath: /etc/sessiond/admin-tls, readOnly: true}
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: internal-tls, mountPath: /etc/sessiond/internal-tls, readOnly: true}
      volumes:
        - name: admin-tls
          secret:
            secretName: "admin-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: internal-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: internal-tls
          secret:
            secretName: "internal-tls"
            defaultMode: 288
            items:
              - {key: "ca.crt", path: "ca.crt"}
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
---
# Source: sessiond/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessiond-inbox
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox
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
      app.kubernetes.io/component: inbox
  template:
    metadata:
      labels:
        app.kubernetes.io/component: inbox
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
      annotations:
        sessiond/stored-format: "2"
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
      imagePullSecrets:
      - name: registry
      terminationGracePeriodSeconds: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: inbox
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=inbox
            - --internal-listen=:7421
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --admin-tls-cert-file=/etc/sessiond/admin-tls/tls.crt
            - --admin-tls-key-file=/etc/sessiond/admin-tls/tls.key
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --internal-tls-ca-file=/etc/sessiond/internal-tls/ca.crt
            - --internal-tls-cert-file=/etc/sessiond/internal-tls/tls.crt
            - --internal-tls-key-file=/etc/sessiond/internal-tls/tls.key
            - "--log-format=json"
          env:
            - name: SESSIOND_INBOX_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "4"
          ports:
            - {name: internal, containerPort: 7421}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: admin-tls, mountPath: /etc/sessiond/admin-tls, readOnly: true}
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: internal-tls, mountPath: /etc/sessiond/internal-tls, readOnly: true}
      volumes:
        - name: admin-tls
          secret:
            secretName: "admin-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: internal-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: internal-tls
          secret:
            secretName: "internal-tls"
            defaultMode: 288
            items:
              - {key: "ca.crt", path: "ca.crt"}
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
---
# Source: sessiond/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessiond-signal
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal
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
      app.kubernetes.io/component: signal
  template:
    metadata:
      labels:
        app.kubernetes.io/component: signal
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
      annotations:
        sessiond/stored-format: "2"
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
      imagePullSecrets:
      - name: registry
      terminationGracePeriodSeconds: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: signal
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=signal
            - --internal-listen=:7421
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --admin-tls-cert-file=/etc/sessiond/admin-tls/tls.crt
            - --admin-tls-key-file=/etc/sessiond/admin-tls/tls.key
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --internal-tls-ca-file=/etc/sessiond/internal-tls/ca.crt
            - --internal-tls-cert-file=/etc/sessiond/internal-tls/tls.crt
            - --internal-tls-key-file=/etc/sessiond/internal-tls/tls.key
            - "--log-format=json"
          env:
            - name: SESSIOND_SIGNAL_STORE
              valueFrom:
                secretKeyRef:
                  name: "signal-store"
                  key: "url"
            - name: SESSIOND_SIGNAL_LISTEN_STORE
              valueFrom:
                secretKeyRef:
                  name: "signal-store"
                  key: "direct-url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "32"
          ports:
            - {name: internal, containerPort: 7421}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: admin-tls, mountPath: /etc/sessiond/admin-tls, readOnly: true}
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: internal-tls, mountPath: /etc/sessiond/internal-tls, readOnly: true}
      volumes:
        - name: admin-tls
          secret:
            secretName: "admin-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: internal-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: internal-tls
          secret:
            secretName: "internal-tls"
            defaultMode: 288
            items:
              - {key: "ca.crt", path: "ca.crt"}
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
---
# Source: sessiond/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessiond-idempotency
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency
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
      app.kubernetes.io/component: idempotency
  template:
    metadata:
      labels:
        app.kubernetes.io/component: idempotency
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
      annotations:
        sessiond/stored-format: "2"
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
      imagePullSecrets:
      - name: registry
      terminationGracePeriodSeconds: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: idempotency
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=idempotency
            - --internal-listen=:7421
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --admin-tls-cert-file=/etc/sessiond/admin-tls/tls.crt
            - --admin-tls-key-file=/etc/sessiond/admin-tls/tls.key
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --internal-tls-ca-file=/etc/sessiond/internal-tls/ca.crt
            - --internal-tls-cert-file=/etc/sessiond/internal-tls/tls.crt
            - --internal-tls-key-file=/etc/sessiond/internal-tls/tls.key
            - "--log-format=json"
          env:
            - name: SESSIOND_IDEMPOTENCY_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "4"
          ports:
            - {name: internal, containerPort: 7421}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: admin-tls, mountPath: /etc/sessiond/admin-tls, readOnly: true}
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: internal-tls, mountPath: /etc/sessiond/internal-tls, readOnly: true}
      volumes:
        - name: admin-tls
          secret:
            secretName: "admin-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: internal-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: internal-tls
          secret:
            secretName: "internal-tls"
            defaultMode: 288
            items:
              - {key: "ca.crt", path: "ca.crt"}
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
---
# Source: sessiond/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessiond-tasks
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks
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
      app.kubernetes.io/component: tasks
  template:
    metadata:
      labels:
        app.kubernetes.io/component: tasks
        app.kubernetes.io/instance: sessiond
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: sessiond
      annotations:
        sessiond/stored-format: "2"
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
      imagePullSecrets:
      - name: registry
      terminationGracePeriodSeconds: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sessiond
              app.kubernetes.io/instance: "sessiond"
              app.kubernetes.io/component: tasks
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=tasks
            - --internal-listen=:7421
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --admin-tls-cert-file=/etc/sessiond/admin-tls/tls.crt
            - --admin-tls-key-file=/etc/sessiond/admin-tls/tls.key
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --internal-tls-ca-file=/etc/sessiond/internal-tls/ca.crt
            - --internal-tls-cert-file=/etc/sessiond/internal-tls/tls.crt
            - --internal-tls-key-file=/etc/sessiond/internal-tls/tls.key
            - "--log-format=json"
          env:
            - name: SESSIOND_TASKS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "4"
          ports:
            - {name: internal, containerPort: 7421}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: admin-tls, mountPath: /etc/sessiond/admin-tls, readOnly: true}
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: internal-tls, mountPath: /etc/sessiond/internal-tls, readOnly: true}
      volumes:
        - name: admin-tls
          secret:
            secretName: "admin-tls"
            defaultMode: 288
            items:
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
        - name: internal-secret
          secret:
            secretName: "shared-secrets"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: internal-tls
          secret:
            secretName: "internal-tls"
            defaultMode: 288
            items:
              - {key: "ca.crt", path: "ca.crt"}
              - {key: "tls.crt", path: "tls.crt"}
              - {key: "tls.key", path: "tls.key"}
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
  maxReplicas: 20
  metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 75
          type: Utilization
      type: Resource
---
# Source: sessiond/templates/autoscaler.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sessiond-records
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records
    app.kubernetes.io/managed-by: Helm
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessiond-records
  minReplicas: 2
  maxReplicas: 3
  metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 75
          type: Utilization
      type: Resource
---
# Source: sessiond/templates/autoscaler.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sessiond-inbox
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox
    app.kubernetes.io/managed-by: Helm
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessiond-inbox
  minReplicas: 2
  maxReplicas: 3
  metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 75
          type: Utilization
      type: Resource
---
# Source: sessiond/templates/autoscaler.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sessiond-signal
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal
    app.kubernetes.io/managed-by: Helm
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessiond-signal
  minReplicas: 2
  maxReplicas: 3
  metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 75
          type: Utilization
      type: Resource
---
# Source: sessiond/templates/autoscaler.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sessiond-idempotency
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency
    app.kubernetes.io/managed-by: Helm
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessiond-idempotency
  minReplicas: 2
  maxReplicas: 3
  metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 75
          type: Utilization
      type: Resource
---
# Source: sessiond/templates/autoscaler.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sessiond-tasks
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks
    app.kubernetes.io/managed-by: Helm
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessiond-tasks
  minReplicas: 1
  maxReplicas: 3
  metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 75
          type: Utilization
      type: Resource
---
# Source: sessiond/templates/ingress.yaml
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: sessiond-gateway
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: HTTPS
    nginx.ingress.kubernetes.io/proxy-body-size: 32m
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-http-version: "1.1"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "900"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "660"
    nginx.org/client-max-body-size: 32m
    nginx.org/proxy-buffering: "false"
    nginx.org/proxy-read-timeout: 660s
    nginx.org/proxy-send-timeout: 660s
    nginx.org/ssl-services: sessiond-gateway
spec:
  ingressClassName: "nginx"
  tls:
    - hosts: ["sessions.example.com"]
      secretName: "public-tls"
  rules:
    - host: "sessions.example.com"
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: sessiond-gateway
                port:
                  name: public
---
# Source: sessiond/templates/prometheusrule.yaml
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sessiond
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  groups:
  - name: sample
    rules:
    - alert: Sample
      annotations:
        summary: '{{ $labels.job }} is down'
      expr: up == 0
---
# Source: sessiond/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sessiond-gateway
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: gateway
  endpoints:
    - port: admin
      path: /metrics
      interval: 30s
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: admin-tls
        serverName: sessiond-admin
---
# Source: sessiond/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sessiond-lease
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: lease
  endpoints:
    - port: admin
      path: /metrics
      interval: 30s
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: admin-tls
        serverName: sessiond-admin
---
# Source: sessiond/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sessiond-records
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: records
  endpoints:
    - port: admin
      path: /metrics
      interval: 30s
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: admin-tls
        serverName: sessiond-admin
---
# Source: sessiond/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sessiond-inbox
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: inbox
  endpoints:
    - port: admin
      path: /metrics
      interval: 30s
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: admin-tls
        serverName: sessiond-admin
---
# Source: sessiond/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sessiond-signal
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: signal
  endpoints:
    - port: admin
      path: /metrics
      interval: 30s
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: admin-tls
        serverName: sessiond-admin
---
# Source: sessiond/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sessiond-idempotency
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: idempotency
  endpoints:
    - port: admin
      path: /metrics
      interval: 30s
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: admin-tls
        serverName: sessiond-admin
---
# Source: sessiond/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sessiond-tasks
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks
    app.kubernetes.io/managed-by: Helm
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: tasks
  endpoints:
    - port: admin
      path: /metrics
      interval: 30s
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: admin-tls
        serverName: sessiond-admin
---
# Source: sessiond/templates/migration.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-lease-migrate
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease-migrate
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: lease-migrate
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
      imagePullSecrets:
      - name: registry
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=lease
          env:
            - name: SESSIOND_LEASE_STORE
              valueFrom:
                secretKeyRef:
                  name: "lease-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
---
# Source: sessiond/templates/migration.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-records-migrate
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: records-migrate
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: records-migrate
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
      imagePullSecrets:
      - name: registry
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.1"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 4Gi
            requests:
              cpu: 250m
              memory: 256Mi
          args:
            - migrate
            - --target=records
          env:
            - name: SESSIOND_RECORDS_STORE
              valueFrom:
                secretKeyRef:
                  name: "records-store"
                  key: "owner-url"
            - name: "GOMEMLIMIT"
              value: "3865470566"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
---
# Source: sessiond/templates/migration.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-inbox-migrate
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: inbox-migrate
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: inbox-migrate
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
      imagePullSecrets:
      - name: registry
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=inbox
          env:
            - name: SESSIOND_INBOX_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
---
# Source: sessiond/templates/migration.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-signal-migrate
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: signal-migrate
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: signal-migrate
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
      imagePullSecrets:
      - name: registry
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=signal
          env:
            - name: SESSIOND_SIGNAL_STORE
              valueFrom:
                secretKeyRef:
                  name: "signal-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
---
# Source: sessiond/templates/migration.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-idempotency-migrate
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: idempotency-migrate
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: idempotency-migrate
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
      imagePullSecrets:
      - name: registry
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=idempotency
          env:
            - name: SESSIOND_IDEMPOTENCY_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
---
# Source: sessiond/templates/migration.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-tasks-migrate
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks-migrate
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: tasks-migrate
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
      imagePullSecrets:
      - name: registry
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "registry.example.com/sessiond:0.2.0"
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
            - --target=tasks
          env:
            - name: SESSIOND_TASKS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "OTEL_RESOURCE_ATTRIBUTES"
              value: deployment.environment.name=production
