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
  # A pod that is taken because of its namespace's label gets any, unless it is annotated.
  antiAffinityTerms: all
  # Which pods are spread together: those that match all of a pod's selectors, any, or none.
  spreadSelectors: all
  # The node labels that each workload is spread over, the most important first.
  spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
  # spreadOver outranks every pod's preferences.
  spreadFirst: false
  # Of the nodes that are equal on every level, take the fullest.
  packing: false
  # One more node label to spread over, such as a rack's. Empty turns it off.
  serviceAntiAffinityLabel: ""
  # Annotate pods so that a Deployment that scales down stays even.
  evenScaleDown: true
  # Evict pods of lower priority to make room. If false, the scheduler may not delete pods.
  preemption: true
  # How many of each workload's pods the values of a node label are due. See docs/shares.md.
  shares: {}
  # Tell a node autoscaler of the spreading. See docs/autoscalers.md.
  autoscaling:
    # The zone constraint that the webhook adds: soft for Karpenter, hard for cluster-autoscaler,
    # or none.
    constraint: soft
    # The zones in which a node can be had, even while they have none.
    zones: []
    # For how long a pod that had no room may wait for a node that is on its way in a short zone.
    waitSeconds: 30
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
    # For how long a moved pod must stay Ready before more pods follow it.
    trialSeconds: 60
    # Moves at once, in the whole cluster.
    maxMoves: 10
    # If true, an emptyDir is no reason to leave a pod alone. A move loses its data.
    emptyDir: false
    # If true, a drain starts each pod's replacement before the pod goes. It works without
    # `enabled`, grants the permission to patch pods' metadata, and adds a webhook on evictions.
    drains: false
    # For how long a pod's eviction may be held back for that.
    drainSeconds: 90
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
    memory: 640Mi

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
# Use the nodes' network, for a control plane that cannot reach pods, as on EKS with an overlay.
# Each replica then needs a node of its own, and the namespace the privileged Pod Security level.
hostNetwork: false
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

flowSchemas:
  # Keep the scheduler's Lease renewals, and other namespaces' binds, from queueing behind slow
  # binds in the API server. Turn it off where FlowSchemas may not be created.
  enabled: true

admissionWebhook:
  # Take the new pods of each namespace labelled spread-scheduler/scheduler-name=<schedulerName>.
  # While no leader is able to schedule, they go to the default scheduler.
  # It also sees the pods that name this scheduler, and no others. It never refuses a pod.
  enabled: true
  # The pods' port, which the API server must reach. 0 means 10250, or 9443 on EKS and with
  # hostNetwork, where the kubelet may hold 10250.
  port: 0
  # How long a call waits for a replica that does not answer. A pod gets a second call if a later
  # webhook changes it.
  timeoutSeconds: 2
  # Gate each pod with shares for a moment, to tell Karpenter which kind of node to buy. The
  # scheduler may then patch pods, for that alone. auto means: if Helm finds Karpenter's API.
  gates: auto
  certManager:
    # If false, each replica makes its own certificate, and may patch the webhook's configuration.
    enabled: false
    # Such as {kind: ClusterIssuer, name: internal}. Empty makes a self-signed authority.
    issuerRef: {}

admissionPolicy:
  # Take the pods of labelled namespaces inside the API server, in place of the webhook. They then
  # stay Pending while the scheduler is down. Needs Kubernetes 1.36.
  enabled: false

networkPolicy:
  # Allow only metrics and the webhook in, and only the API server and DNS out.
  enabled: false
  # Who may read the metrics, as NetworkPolicy peers. Empty means anyone.
  metricsFrom: []
  # The API server's peers and ports, as its EndpointSlice has them. Empty peers means any address.
  # Under Cilium the chart also allows the entity kube-apiserver, which no ipBlock may match.
  apiServer: []
  apiServerPorts: [443, 6443]

monitoring:
  namedMetrics:
    # Also serve the series that name workloads, over TLS, to callers who may get /metrics. The
    # ServiceMonitor turns this on by itself.
    enabled: false
    # On each pod.
    port: 10252
  serviceMonitor:
    # For the Prometheus Operator: a Service, a ServiceMonitor, and an account for it to scrape as.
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
