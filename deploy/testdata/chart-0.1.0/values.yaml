# split: the gateway and each of the six services have a Deployment of their own.
# all-in-one: the gateway's pods run the six services too.
mode: split

# The start of every object's name. The default comes from the release's name.
# Keep "sessiond" in it: the alerts find their scrape jobs by that word.
fullnameOverride: ""

auth:
  # Without authentication, anyone who can connect can read and change everything.
  enabled: true
  # The file that `sessiond keys create` writes. Empty secretName to accept OIDC tokens alone.
  keys:
    secretName: sessiond-keys
    key: keys.jsonl
  oidc:
    issuer: ""
    audience: ""
  # What the gateway shows the services, and what signs events tokens. One without a
  # secretName is generated at the first install and kept. Name both if the manifests
  # come from `helm template`, as with Argo CD: that cannot see what was generated before.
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

  # With autoscaling, this is the least.
  replicas: 2
  autoscaling:
    enabled: true
    maxReplicas: 6
    metrics:
      - type: Resource
        resource:
          name: cpu
          target:
            type: Utilization
            averageUtilization: 75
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
  # say who may reach the other ports. An empty one admits everyone.
  networkPolicy:
    enabled: true
    publicFrom: []
    adminFrom:
      - namespaceSelector: {}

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
  # An account that exists already. sessiond never calls the Kubernetes API.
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
