# One sample a minute, in promtool's notation: 1x9 is ten samples of 1, and _x5 five missing ones.
# A series is of the instance a unless it says otherwise.
- name: the leader goes and the standby does not take over, whatever kube-scheduler does
  alert: NoLeader
  series:
    leader_election_master_status: 1x9 stale
    leader_election_master_status{instance="b"}: 0x20
    leader_election_master_status{job="kube-scheduler"}: 1x20
  quiet: [9m, 12m]
  fires: [13m]

- name: a standby takes over
  alert: NoLeader
  series:
    leader_election_master_status: 1x9 stale
    leader_election_master_status{instance="b"}: 0x10 1x10
  quiet: [13m, 20m]

- name: first a standby's cache is stale, and then the leader's
  alert: CacheStale
  series:
    leader_election_master_status: 1x20
    leader_election_master_status{instance="b"}: 0x20
    spread_scheduler_cache_fresh: 1x9 0x10
    spread_scheduler_cache_fresh{instance="b"}: 0x9 1x10
  quiet: [9m, 12m]
  fires: [13m]

- name: conflicts are usual, and refusals are not
  alert: RequestsRefused
  series:
    rest_client_requests_total{code="409"}: 0+9x60
    rest_client_requests_total{code="403"}: 0x29 1+1x30
  quiet: [29m, 44m]
  fires: [46m]

- name: one error passes, and steady ones do not
  alert: AttemptsFailing
  series:
    scheduler_schedule_attempts_total{result="scheduled"}: 0+9x60
    scheduler_schedule_attempts_total{result="error"}: 0 1x28 2+1x30
  quiet: [17m, 44m]
  fires: [46m]

- name: a pod fits nowhere
  alert: PodsUnschedulable
  series:
    leader_election_master_status: 1x60
    scheduler_pending_pods{queue="unschedulable"}: 0x9 1x40 0x9
    scheduler_pending_pods{queue="gated"}: 5x60
  quiet: [39m, 55m]
  fires: [40m]

- name: the probe fails for a moment, and then for good
  alert: WebhookUnreachable
  series:
    leader_election_master_status: 1x30
    spread_scheduler_webhook_reachable: 0x2 1x6 0x10 1x9
  quiet: [5m, 14m, 22m]
  fires: [15m]

- name: pods slip past, and are later replaced
  alert: PodsSlippedPast
  series:
    spread_scheduler_workload_slipped_pods{workload="shop/Deployment/web"}: 2x19 stale
  labels: {workload: shop/Deployment/web}
  summary: >-
    The default scheduler placed 2 of the pods of shop/Deployment/web, although its namespace is
    labelled for spread-scheduler.
  quiet: [14m, 23m]
  fires: [15m]

- name: a workload stays uneven across a change of leader, and another is repaired
  alert: WorkloadsUneven
  series:
    spread_scheduler_workload_skew{workload="shop/Deployment/web",level="zone"}: 3x29 stale
    spread_scheduler_workload_skew{workload="shop/Deployment/web",level="zone",instance="b"}: _x31 3x40
    spread_scheduler_workload_skew{workload="shop/StatefulSet/db",level="zone"}: 2x19 stale
  labels: {workload: shop/Deployment/web, level: zone}
  summary: shop/Deployment/web is uneven over zone, with a skew of 3.
  quiet: [59m]
  fires: [60m]

- name: a workload's shares are not met
  alert: WorkloadsUneven
  series:
    spread_scheduler_workload_skew{workload="shop/Deployment/web",level="kind"}: 12x70
    spread_scheduler_workload_share_pods{workload="shop/Deployment/web",level="kind",value="on-demand"}: 8x70
    spread_scheduler_workload_share_pods{workload="shop/Deployment/web",level="kind",value="spot"}: "0x70"
    spread_scheduler_workload_share_wanted_pods{workload="shop/Deployment/web",level="kind",value="on-demand"}: 2x70
    spread_scheduler_workload_share_wanted_pods{workload="shop/Deployment/web",level="kind",value="spot"}: 6x70
  labels: {workload: shop/Deployment/web, level: kind}
  summary: >-
    shop/Deployment/web is uneven over kind, with a skew of 12. on-demand has 8 (wanted 2). spot has
    0 (wanted 6).
  fires: [60m]

- name: one pod is placed against a term
  alert: AntiAffinityRelaxed
  series:
    spread_scheduler_anti_affinity_relaxed_total: 0x39 1x60
  quiet: [39m, 75m]
  fires: [40m, 65m]

- name: that happens before a new leader's first scrape
  alert: AntiAffinityRelaxed
  series:
    spread_scheduler_anti_affinity_relaxed_total: 1x60
  fires: [1m]
  quiet: [35m]

- name: one pod stays detached, while others are moved one after another
  alert: PodStaysDetached
  series:
    spread_scheduler_workload_detached_pod{workload="shop/Deployment/web",name="web-1"}: 1x30
    spread_scheduler_workload_detached_pod{workload="shop/Deployment/api",name="api-1"}: 1x10 stale
    spread_scheduler_workload_detached_pod{workload="shop/Deployment/api",name="api-2"}: _x11 1x10 stale
  labels: {workload: shop/Deployment/web, name: web-1}
  summary: The pod web-1 of shop/Deployment/web is still out of its ReplicaSet, so no rollout replaces it.
  quiet: [19m]
  fires: [20m, 30m]

- name: moves succeed, and then are undone
  alert: MovesFailing
  series:
    spread_scheduler_moves_total{result="moved"}: 0+1x90
    spread_scheduler_moves_total{result="undone"}: 0x60 1x9 4x20
  quiet: [70m]
  fires: [72m]
