# Every key and every weight, none at its default.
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
