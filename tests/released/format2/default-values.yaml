image:
  # Required: where you pushed the image. None is published.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:...; if set, it is used in place of the tag.
  digest: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent

# Secrets for a private registry, such as [{name: registry-login}].
imagePullSecrets: []

# The scheduler's settings file. A change rolls the pods.
config:
  # What pods give as spec.schedulerName. Each release in a cluster needs its own.
  schedulerName: spread-scheduler
  # all: a node is refused when one pod there matches every required anti-affinity term.
  # any: one term is enough, as with kube-scheduler. They differ only for several terms.
  antiAffinityTerms: all
  # Which pods are spread together: those that match all of a pod's selectors, any, or none.
  spreadSelectors: all
  # The node labels that each workload is spread over, the most important first.
  spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
  # Spreading outranks every pod's preferences, and not only those of pods that ask for it.
  spreadFirst: false
  # Of the nodes that are equal on every level, take the fullest.
  packing: false
  # One more node label to spread over, such as a rack's. Empty turns it off.
  serviceAntiAffinityLabel: ""
  # Annotate pods so that a Deployment that scales down stays even.
  evenScaleDown: true
  # Evict pods of lower priority to make room. If false, the scheduler may not delete pods.
  preemption: true
  # Move running pods of uneven workloads. See docs/rebalancing.md.
  rebalance:
    # If true, the scheduler gets the permissions to evict pods and to patch their metadata.
    enabled: false
    # surge starts the replacement first, evict removes the old pod first, never moves only the
    # pods that are annotated spread-scheduler/rebalance.
    method: surge
    # For how long a workload, and the node that its pod would move to, must have been left alone.
    settleSeconds: 300
    # For how long a replacement may be unready before its move is undone.
    readySeconds: 600
    # Moves at once, in the whole cluster.
    maxMoves: 10
  # By priority, within its tier, such as {ImageLocality: 0}. 0 turns one off.
  weights: {}

# debug, info, warning or error.
logLevel: info

# One replica leads. The others keep their caches filled, ready to take over.
replicas: 2

# For each replica. Memory grows with the cluster, so a limit would one day stop all scheduling.
# The request covers 5,000 nodes and 150,000 pods; a small cluster needs less than 128Mi.
resources:
  requests:
    cpu: 100m
    memory: 512Mi

# An existing PriorityClass. Empty makes one, with the highest value that is not the system's.
# Some managed clusters allow system-cluster-critical only in kube-system.
priorityClassName: ""

# The nodes that the replicas may run on.
nodeSelector:
  kubernetes.io/os: linux
# The taints that they tolerate.
tolerations: []
# Their affinity. They are spread over nodes and zones without it.
affinity: {}
# More labels for the pods.
podLabels: {}
# More annotations for the pods.
podAnnotations: {}
# Merged over the pod's and the container's defaults, which meet the restricted Pod Security level.
podSecurityContext: {}
securityContext: {}
# More environment variables, as in a container.
extraEnv: []

# Objects are named RELEASE-spread-scheduler. These replace the last part, or the whole.
nameOverride: ""
fullnameOverride: ""
# More labels for every object.
commonLabels: {}

serviceAccount:
  # If false, the account must exist. It gets the chart's roles either way.
  create: true
  # Empty means the name of the other objects.
  name: ""
  annotations: {}

podDisruptionBudget:
  enabled: true
  # A number or a percentage. minAvailable, if you set it, takes its place.
  maxUnavailable: 1

admissionWebhook:
  # Take the new pods of each namespace labelled spread-scheduler/scheduler-name=<schedulerName>.
  # While no leader is able to schedule, they go to the default scheduler.
  enabled: false
  # How long a pod's creation waits for a replica that does not answer.
  timeoutSeconds: 2
  certManager:
    # If false, each replica makes its own certificate, and may patch the webhook's configuration.
    enabled: false
    # Such as {kind: ClusterIssuer, name: internal}. Empty makes a self-signed authority.
    issuerRef: {}

admissionPolicy:
  # The same without a webhook, but new pods stay Pending while the scheduler is down.
  # Needs Kubernetes 1.36, or 1.34 with the MutatingAdmissionPolicy feature gate.
  enabled: false

networkPolicy:
  # Allow only metrics and the webhook in, and only the API server and DNS out.
  enabled: false
  # Who may read the metrics, as NetworkPolicy peers. Empty means anyone.
  metricsFrom: []
  # The API server's peers and ports, as its EndpointSlice has them. Empty peers means any address.
  apiServer: []
  apiServerPorts: [443, 6443]

monitoring:
  serviceMonitor:
    # A Service and a ServiceMonitor, for the Prometheus Operator.
    enabled: false
    # Such as 30s. Empty means your Prometheus's default.
    interval: ""
    # The labels by which your Prometheus selects ServiceMonitors.
    labels: {}
  alerts:
    # A PrometheusRule. Needs the ServiceMonitor.
    enabled: false
    # The labels by which your Prometheus selects rules.
    labels: {}
  dashboard:
    # A ConfigMap with a Grafana dashboard. Needs the ServiceMonitor.
    enabled: false
    # The labels by which Grafana's sidecar finds dashboards.
    labels:
      grafana_dashboard: "1"
