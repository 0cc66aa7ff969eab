# Every value of the chart, off its default unless that rules out another.
image:
  repository: registry.example.com/platform/scheduler
  tag: build-7
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullPolicy: Always
imagePullSecrets: [{name: registry-login}]
config:
  schedulerName: even
  antiAffinityTerms: any
  spreadSelectors: any
  serviceAntiAffinityLabel: rack
  evenScaleDown: false
  preemption: false
  spreadOver: [rack, kubernetes.io/hostname]
  spreadFirst: true
  packing: true
  rebalance: {enabled: true, method: evict, settleSeconds: 60, readySeconds: 120, maxMoves: 3}
  weights:
    RecentFailures: 2
    AntiAffinityTerms: 1000
    TaintToleration: 0.5
    NodeAffinity: 4
    InterPodAffinity: 4
    ZoneBalance: 4
    ZoneRank: 4
    SelectorSpread: 4
    ServiceAntiAffinity: 4
    PodTopologySpread: 4
    SelfAntiAffinity: 4
    GroupBalance: 4
    ExistingPodAffinity: 4
    LeastAllocated: 4
    BalancedAllocation: 4
    ImageLocality: 0
replicas: 3
resources:
  requests: {cpu: 1, memory: 1Gi}
  limits: {memory: 2Gi}
priorityClassName: system-cluster-critical
nodeSelector: {pool: system}
tolerations: [{key: pool, operator: Equal, value: system, effect: NoExecute, tolerationSeconds: 30}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
  podAffinity: {}
  podAntiAffinity: {}
podLabels: {team: platform}
podAnnotations: {example.com/owner: platform}
logLevel: debug
podSecurityContext: {fsGroup: 2000}
securityContext: {runAsUser: 2001}
extraEnv: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]
nameOverride: spreader
fullnameOverride: spread
commonLabels: {cost-centre: infra}
serviceAccount: {create: true, name: spreading, annotations: {example.com/role: scheduler}}
podDisruptionBudget: {enabled: true, minAvailable: 2}
admissionWebhook:
  enabled: true
  timeoutSeconds: 7
  certManager: {enabled: true, issuerRef: {kind: ClusterIssuer, name: internal}}
admissionPolicy: {enabled: false}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
  apiServer: [{ipBlock: {cidr: 192.0.2.1/32}}]
  apiServerPorts: [8443]
monitoring:
  serviceMonitor: {enabled: true, interval: 45s, labels: {prometheus: main}}
  alerts: {enabled: true, labels: {rules: main}}
  dashboard: {enabled: true, labels: {grafana: main}}
global: {region: north}
enabled: true
