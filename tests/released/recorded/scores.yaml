# The scores in each command's output with -o json, by priority and node.

explain -f cluster cart-7b8d44f5c-f6j8m:
  AntiAffinityTerms: {a1: 100.0, a2: 100.0, a3: 100.0, b1: 100.0, b2: 100.0, c1: 100.0}
  TaintToleration: {a1: 100.0, a2: 100.0, a3: 100.0, b1: 100.0, b2: 100.0, c1: 100.0}
  NodeAffinity: {a1: 0.0, a2: 0.0, a3: 0.0, b1: 0.0, b2: 0.0, c1: 0.0}
  InterPodAffinity: {a1: 0.0, a2: 0.0, a3: 0.0, b1: 0.0, b2: 0.0, c1: 0.0}
  ZoneBalance: {a1: 33.3333, a2: 33.3333, a3: 33.3333, b1: 0.0, b2: 0.0, c1: 100.0}
  ZoneRank: {a1: 100.0, a2: 100.0, a3: 100.0, b1: 100.0, b2: 100.0, c1: 100.0}
  SelectorSpread: {a1: 55.5556, a2: 38.8889, a3: 38.8889, b1: 0.0, b2: 16.6667, c1: 100.0}
  PodTopologySpread: {a1: 100.0, a2: 100.0, a3: 100.0, b1: 100.0, b2: 100.0, c1: 100.0}
  SelfAntiAffinity: {a1: 0.0, a2: 0.0, a3: 0.0, b1: 0.0, b2: 0.0, c1: 0.0}
  GroupBalance: {a1: 33.3333, a2: 33.3333, a3: 33.3333, b1: 0.0, b2: 0.0, c1: 100.0}
  ExistingPodAffinity: {a1: 0.0, a2: 0.0, a3: 0.0, b1: 0.0, b2: 0.0, c1: 0.0}
  LeastAllocated: {a1: 81.5918, a2: 79.7241, a3: 79.7241, b1: 79.7241, b2: 68.7866, c1: 67.8345}
  BalancedAllocation: {a1: 82.8125, a2: 81.25, a3: 81.25, b1: 81.25, b2: 70.3125, c1: 68.75}
  ImageLocality: {a1: 0.0, a2: 0.0, a3: 0.0, b1: 0.0, b2: 0.0, c1: 0.0}

explain -f preferences.yaml --config racks.yaml:
  AntiAffinityTerms: {a1: 100.0, a2: 0.0, b1: 100.0}
  TaintToleration: {a1: 100.0, a2: 0.0, b1: 100.0}
  NodeAffinity: {a1: 100.0, a2: 0.0, b1: 0.0}
  InterPodAffinity: {a1: 100.0, a2: 100.0, b1: 0.0}
  ZoneBalance: {a1: 0.0, a2: 0.0, b1: 50.0}
  ZoneRank: {a1: 0.0, a2: 0.0, b1: 100.0}
  SelectorSpread: {a1: 0.0, a2: 33.3333, b1: 50.0}
  ServiceAntiAffinity: {a1: 50.0, a2: 75.0, b1: 75.0}
  PodTopologySpread: {a1: 50.0, a2: 100.0, b1: 100.0}
  SelfAntiAffinity: {a1: 0.0, a2: 100.0, b1: 100.0}
  GroupBalance: {a1: 0.0, a2: 0.0, b1: 75.0}
  ExistingPodAffinity: {a1: 0.0, a2: 100.0, b1: 0.0}
  LeastAllocated: {a1: 76.5625, a2: 76.5625, b1: 84.375}
  BalancedAllocation: {a1: 85.9375, a2: 85.9375, b1: 90.625}
  ImageLocality: {a1: 26.9296, a2: 0.0, b1: 0.0}
