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
  # A node label, such as a rack's, over which each Service is spread too. Empty turns it off.
  serviceAntiAffinityLabel: ""
  # Annotate pods so that a Deployment that scales down stays even.
  evenScaleDown: true
  # Evict pods of lower priority to make room. If false, the scheduler gets no right to delete pods.
  preemption: true
  # By priority, within its tier, such as {ImageLocality: 0}. 0 turns one off.
  weights: {}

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

admissionPolicy:
  # Take the new pods of each namespace labelled spread-scheduler/scheduler-name=<schedulerName>.
  # Needs the MutatingAdmissionPolicy API, which Kubernetes 1.34 serves only behind a feature gate.
  enabled: false

monitoring:
  serviceMonitor:
    # A Service and a ServiceMonitor, for the Prometheus Operator.
    enabled: false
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
