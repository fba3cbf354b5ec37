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
      from:
        - podSelector: {}
    - ports:
        - port: 7422
      from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
# Source: sessiond/templates/volume.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sessiond-sqlite
  namespace: "agents"
  labels:
    app.kubernetes.io/name: sessiond
    app.kubernetes.io/instance: "sessiond"
    app.kubernetes.io/component: gateway
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: "8Gi"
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
  replicas: 1
  strategy:
    type: Recreate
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
            - --target=all
            - --listen=:7420
            - --admin-listen=:7422
            - --drain-delay=15s
            - --drain-timeout=20s
            - --store=sqlite:/var/lib/sessiond/sessiond.db
            - --events-token-secret-file=/etc/sessiond/events-token-secret/events-token-secret
            - --allow-unauthenticated
            - --allowed-hosts=sessiond-gateway,sessiond-gateway.agents,sessiond-gateway.agents.svc,sessiond-gateway.agents.svc.cluster.local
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
            failureThreshold: 7200
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTP}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTP}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: events-token-secret, mountPath: /etc/sessiond/events-token-secret, readOnly: true}
            - {name: sqlite, mountPath: /var/lib/sessiond}
            - {name: sqlite-temp, mountPath: /tmp}
      volumes:
        - name: events-token-secret
          secret:
            secretName: "sessiond-generated-events-token"
            defaultMode: 288
            items:
              - {key: "events-token-secret", path: "events-token-secret"}
        - name: sqlite
          persistentVolumeClaim:
            claimName: sessiond-sqlite
        - name: sqlite-temp
          emptyDir: {}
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
