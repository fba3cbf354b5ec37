# split: the gateway and each of the six services have a Deployment of their own.
# all-in-one: the gateway's pods run the six services too.
mode: split

# The start of every object's name. The default comes from the release's name.
# Keep "sessiond" in it: the alerts find their scrape jobs by that word.
fullnameOverride: ""

auth:
  # Without authentication, anyone who can connect can read and change everything, so an Ingress is refused.
  enabled: true
  # The file that `sessiond keys create` writes. Empty secretName to accept OIDC tokens alone.
  keys:
    secretName: sessiond-keys
    key: keys.jsonl
  oidc:
    issuer: ""
    audience: ""
    # A public client at the issuer, with which people sign in to the console.
    clientId: ""
    # The scopes that the console asks for. Empty means openid.
    scopes: []
    # More parameters of its authorization request, such as audience or resource.
    authParams: {}
  # What the gateway shows the services, and what signs user tokens and events tokens. For one without
  # a secretName, a Job creates a Secret in the cluster at the first install, which is kept.
  internalSecret:
    secretName: ""
    key: internal-secret
  eventsTokenSecret:
    secretName: ""
    key: events-token-secret

# A listener uses TLS if it has a Secret, with tls.crt and tls.key.
tls:
  public:
    secretName: ""
  # Mutual, so it needs ca.crt too. The certificate is for both servers and clients,
  # and names FULLNAME-SERVICE.NAMESPACE.svc for each of the six services.
  internal:
    secretName: ""
  admin:
    secretName: ""

# The gateways post each turn's ending, if this names a Secret. It must exist before the install.
webhooks:
  secretName: ""
  # Its key that holds the whsec_ secrets.
  key: webhook-secret
  url: ""
  # In place of url: another key of that Secret, for a URL that holds a password or a token.
  urlKey: ""

# For trying sessiond without a database: all-in-one, one replica, on a volume that outlives the release.
sqlite:
  enabled: false
  size: 8Gi
  storageClassName: ""

# Jobs that run `sessiond migrate` before each install and upgrade.
migration:
  enabled: true
  timeoutSeconds: 240

ingress:
  enabled: false
  host: ""
  className: ""
  # These override the chart's own, which set nginx's body size, buffering and time-outs.
  annotations: {}
  tls:
    secretName: ""

# One ConfigMap for each Grafana dashboard.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

prometheusRule:
  enabled: false
  labels: {}

# What every component has, unless its own section below says otherwise. Maps are merged, and lists replaced.
defaults:
  image:
    # Build the Dockerfile, and name the repository that you push it to.
    repository: sessiond
    # The default is the chart's appVersion.
    tag: ""
    pullPolicy: IfNotPresent
  imagePullSecrets: []

  # The Secret that holds a service's store URL. It must exist before the install.
  store:
    secretName: sessiond-store
    key: url
    # Another key of that Secret, if migrations run as a user with more rights.
    migrationKey: ""
    # Another key of that Secret, with a direct URL for the signal service's LISTEN, if `key` goes through a pooler.
    listenKey: ""
    # The connections that all pods with this secretName and key may have together. The chart sizes their pools
    # from it. PostgreSQL allows 97 by default: raise this for a larger server, a pooler, MongoDB or Redis.
    maxConnections: 90

  # With autoscaling, this is the least.
  replicas: 2
  autoscaling:
    enabled: true
    # Unless maxReplicas is set here, it is 6 for the gateway and 3 for a service, or replicas if that is more.
    metrics:
      - type: Resource
        resource:
          name: cpu
          target:
            type: Utilization
            averageUtilization: 75
  # GOMEMLIMIT is set to 90% of the memory limit.
  resources:
    requests:
      cpu: 250m
      memory: 256Mi
    limits:
      memory: 1Gi
  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1

  # A pod that is told to stop serves on for the delay, then has the timeout to finish its calls.
  drain:
    delaySeconds: 15
    timeoutSeconds: 20

  # A service's own port is open to the gateway alone. These lists of NetworkPolicy peers
  # say who may reach the other ports. An empty one admits everyone, but
  # without authentication the gateway admits only the cluster's pods.
  networkPolicy:
    enabled: true
    publicFrom: []
    # /metrics names tenants and agents. The default is the release's namespace, and the one named monitoring.
    adminFrom:
      - podSelector: {}
      - namespaceSelector:
          matchLabels:
            kubernetes.io/metadata.name: monitoring

  serviceAnnotations: {}
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
    # How Prometheus checks the certificate of tls.admin.
    tlsConfig: {}

  # More flags of `sessiond serve`, by name. A list repeats the flag.
  flags:
    log-format: json
  # Variables by name, each a string or {valueFrom: ...}.
  env: {}

  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  # An account that exists already. It needs no rights: the Job that creates Secrets has its own.
  serviceAccountName: ""
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # If empty, a component's pods prefer different nodes.
  topologySpreadConstraints: []

# Each takes the keys of defaults. The gateway has no store, and in all-in-one mode a service has nothing else.
gateway: {}
lease: {}
records: {}
inbox: {}
signal: {}
idempotency: {}
tasks: {}
