# Every key and every weight, none at its default.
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
