# Services that different teams own, with OIDC, TLS on every listener, an Ingress, webhooks and monitoring.
auth:
  keys:
    secretName: ""
  oidc:
    issuer: https://login.example.com
    audience: sessiond
    clientId: sessiond-console
    scopes: [openid, offline_access]
    authParams:
      audience: sessiond
  internalSecret:
    secretName: shared-secrets
  eventsTokenSecret:
    secretName: shared-secrets
tls:
  public:
    secretName: public-tls
  internal:
    secretName: internal-tls
  admin:
    secretName: admin-tls
ingress:
  enabled: true
  host: sessions.example.com
  className: nginx
  annotations:
    nginx.ingress.kubernetes.io/proxy-read-timeout: "900"
  tls:
    secretName: public-tls
webhooks:
  secretName: webhooks
  urlKey: url
dashboards:
  enabled: true
prometheusRule:
  enabled: true
  labels:
    release: prometheus

defaults:
  image:
    repository: registry.example.com/sessiond
  imagePullSecrets:
    - name: registry
  env:
    OTEL_RESOURCE_ATTRIBUTES: deployment.environment.name=production
  networkPolicy:
    adminFrom:
      - namespaceSelector:
          matchLabels:
            kubernetes.io/metadata.name: monitoring
  serviceMonitor:
    enabled: true
    labels:
      release: prometheus
    tlsConfig:
      serverName: sessiond-admin
      ca:
        secret: {name: admin-tls, key: ca.crt}

gateway:
  replicas: 3
  autoscaling:
    maxReplicas: 20
  flags:
    tenant-rate: 2000
    tenant-max-parked: 1000000
    cors-origins: [https://app.example.com, https://admin.example.com]
lease:
  replicas: 3
  autoscaling:
    enabled: false
  store:
    secretName: lease-store
records:
  image:
    tag: 0.2.1
  store:
    secretName: records-store
    migrationKey: owner-url
  resources:
    limits:
      memory: 4Gi
signal:
  store:
    secretName: signal-store
    listenKey: direct-url
    maxConnections: 200
  podDisruptionBudget:
    maxUnavailable: 25%
tasks:
  replicas: 1
  podDisruptionBudget:
    enabled: false
