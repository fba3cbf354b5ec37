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
        - podSelector: {}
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
        - podSelector: {}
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
        - podSelector: {}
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
        - podSelector: {}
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
        - podSelector: {}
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
        - podSelector: {}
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
        - podSelector: {}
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
  maxUnavailable: 1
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
# Source: sessiond/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessiond-tasks
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: tasks
    app.kubernetes.io/managed-by: Helm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sessiond
      app.kubernetes.io/instance: "sessiond"
      app.kubernetes.io/component: tasks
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
          image: "sessiond:0.2.0"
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
            - --lease-url=dns+http://sessiond-lease.agents.svc:7421
            - --records-url=dns+http://sessiond-records.agents.svc:7421
            - --inbox-url=dns+http://sessiond-inbox.agents.svc:7421
            - --signal-url=dns+http://sessiond-signal.agents.svc:7421
            - --idempotency-url=dns+http://sessiond-idempotency.agents.svc:7421
            - --tasks-url=dns+http://sessiond-tasks.agents.svc:7421
            - --events-token-secret-file=/etc/sessiond/events-token-secret/events-token-secret
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - --keys-file=/etc/sessiond/keys/keys.jsonl
            - "--log-format=json"
          env:
            - name: "GOMEMLIMIT"
              value: "966367641"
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
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
            - {name: keys, mountPath: /etc/sessiond/keys, readOnly: true}
      volumes:
        - name: events-token-secret
          secret:
            secretName: "sessiond-generated-events-token"
            defaultMode: 288
            items:
              - {key: "events-token-secret", path: "events-token-secret"}
        - name: internal-secret
          secret:
            secretName: "sessiond-generated-internal"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
        - name: keys
          secret:
            secretName: "sessiond-keys"
            defaultMode: 288
            items:
              - {key: "keys.jsonl", path: "keys.jsonl"}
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
          image: "sessiond:0.2.0"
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
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - "--log-format=json"
          env:
            - name: SESSIOND_LEASE_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "2"
          ports:
            - {name: internal, containerPort: 7421}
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
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
      volumes:
        - name: internal-secret
          secret:
            secretName: "sessiond-generated-internal"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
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
          image: "sessiond:0.2.0"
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
            - --target=records
            - --internal-listen=:7421
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - "--log-format=json"
          env:
            - name: SESSIOND_RECORDS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "2"
          ports:
            - {name: internal, containerPort: 7421}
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
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
      volumes:
        - name: internal-secret
          secret:
            secretName: "sessiond-generated-internal"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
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
          image: "sessiond:0.2.0"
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
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - "--log-format=json"
          env:
            - name: SESSIOND_INBOX_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "2"
          ports:
            - {name: internal, containerPort: 7421}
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
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
      volumes:
        - name: internal-secret
          secret:
            secretName: "sessiond-generated-internal"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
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
          image: "sessiond:0.2.0"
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
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - "--log-format=json"
          env:
            - name: SESSIOND_SIGNAL_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "2"
          ports:
            - {name: internal, containerPort: 7421}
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
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
      volumes:
        - name: internal-secret
          secret:
            secretName: "sessiond-generated-internal"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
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
          image: "sessiond:0.2.0"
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
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - "--log-format=json"
          env:
            - name: SESSIOND_IDEMPOTENCY_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "2"
          ports:
            - {name: internal, containerPort: 7421}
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
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
      volumes:
        - name: internal-secret
          secret:
            secretName: "sessiond-generated-internal"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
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
          image: "sessiond:0.2.0"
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
            - --internal-secret-file=/etc/sessiond/internal-secret/internal-secret
            - "--log-format=json"
          env:
            - name: SESSIOND_TASKS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
            - name: "SESSIOND_STORE_MAX_CONNECTIONS"
              value: "2"
          ports:
            - {name: internal, containerPort: 7421}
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
            - {name: internal-secret, mountPath: /etc/sessiond/internal-secret, readOnly: true}
      volumes:
        - name: internal-secret
          secret:
            secretName: "sessiond-generated-internal"
            defaultMode: 288
            items:
              - {key: "internal-secret", path: "internal-secret"}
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
  minReplicas: 2
  maxReplicas: 6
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
  name: sessiond-lease
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: lease
    app.kubernetes.io/managed-by: Helm
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessiond-lease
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
# Source: sessiond/templates/secrets.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sessiond-secrets
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: secrets
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-3"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
---
# Source: sessiond/templates/secrets.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sessiond-secrets
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: secrets
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-3"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
# Source: sessiond/templates/secrets.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sessiond-secrets
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: secrets
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-2"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sessiond-secrets}
subjects:
  - {kind: ServiceAccount, name: sessiond-secrets, namespace: "agents"}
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
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.2.0"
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
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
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
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.2.0"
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
            - --target=records
          env:
            - name: SESSIOND_RECORDS_STORE
              valueFrom:
                secretKeyRef:
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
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
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.2.0"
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
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.2.0"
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
                  name: "sessiond-store"
                  key: "url"
            - name: "GOMEMLIMIT"
              value: "966367641"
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
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.2.0"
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
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.2.0"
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
---
# Source: sessiond/templates/secrets.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: sessiond-secrets
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: secrets
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        app.kubernetes.io/component: secrets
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
      serviceAccountName: sessiond-secrets
      restartPolicy: Never
      containers:
        - name: sessiond
          image: "sessiond:0.2.0"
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
            - create-secrets
            - --namespace=agents
            - --account=/etc/sessiond/account/
            - --from=/etc/sessiond/previous/
            - --secret=sessiond-generated-events-token=events-token-secret
            - --secret=sessiond-generated-internal=internal-secret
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
        - name: previous
          secret:
            secretName: sessiond-generated
            optional: true
            defaultMode: 288
            items:
              - {key: "events-token-secret", path: events-token-secret}
              - {key: "internal-secret", path: internal-secret}
