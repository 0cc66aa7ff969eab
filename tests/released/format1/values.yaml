# Every value of the chart, none at its default.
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
  weights:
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
admissionPolicy: {enabled: true}
monitoring:
  serviceMonitor: {enabled: true, labels: {prometheus: main}}
  alerts: {enabled: true, labels: {rules: main}}
  dashboard: {enabled: true, labels: {grafana: main}}
global: {region: north}
enabled: true
