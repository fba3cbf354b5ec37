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
      storage: "1Gi"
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
      terminationGracePeriodSeconds: 35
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
            - --drain-delay=0s
            - --drain-timeout=20s
            - --store=sqlite:/var/lib/sessiond/sessiond.db
            - --events-token-secret-file=/etc/sessiond/events-token-secret/events-token-secret
            - --keys-file=/etc/sessiond/keys/keys.jsonl
            - "--log-format=json"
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
            - {name: sqlite, mountPath: /var/lib/sessiond}
            - {name: sqlite-temp, mountPath: /tmp}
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
        - name: sqlite
          persistentVolumeClaim:
            claimName: sessiond-sqlite
        - name: sqlite-temp
          emptyDir: {}
