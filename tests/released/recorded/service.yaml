# What `run` shows in tests/cluster/test_released.py, with the schedulerName `even`.

events:
  - {reason: Scheduled, type: Normal, action: Binding, regarding: {name: plain}, reportingController: even}
  - {reason: Preempted, type: Normal, action: Preempting, regarding: {name: victim}}
  - {reason: FailedScheduling, type: Warning, action: Scheduling, regarding: {name: too-big}}
  - {reason: UnevenSpread, type: Warning, action: Scheduling, regarding: {kind: Pod}}
  - {reason: AntiAffinityRelaxed, type: Warning, action: Scheduling, regarding: {name: relaxed}}
  - {reason: InvalidAnnotation, type: Warning, action: Scheduling, regarding: {name: misspelt}}
  - ...

pods:
  - metadata: {name: too-big}
    status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}, ...]}
  - metadata: {name: with-device}
    status: {conditions: [{type: PodScheduled, status: "False", reason: SchedulerError}, ...]}
  - metadata: {name: victim}
    status: {conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}, ...]}
  - metadata: {name: urgent}
    status: {nominatedNodeName: b1}
  - metadata:
      generateName: web-
      annotations: {spread-scheduler/zone-rank: "13", controller.kubernetes.io/pod-deletion-cost: "-13"}
  - ...

lease:
  metadata: {name: even, annotations: {spread-scheduler/handover-version: <string>}}

log:
  - {event: starting, level: info, timestamp: <string>, schedulerName: even, server: <string>}
  - {event: ready, level: info, nodes: 2, pods: 4}
  - {event: leading, level: info}
  - {event: scheduled, level: info, pod: <string>, node: a1, attempt: 1, duration: <number>,
     decidedBy: [...], siblingsPerZone: {a: 2, b: 0}}
  - {event: unschedulable, level: info, pod: default/too-big, node: null, attempt: 1,
     duration: <number>, message: <string>}
  - {event: scheduling error, level: error, pod: default/plain, node: a1, attempt: 1,
     duration: <number>, message: <string>}
  - {event: resending bind, level: warning, pod: default/misspelt, node: a1, error: <string>}
  - {event: preempted, level: info, pod: default/victim, node: b1, preemptor: default/urgent}
  - {event: stopping, level: info}
  - ...

# Each metric's type, and label sets that it has. A counter's samples end in _total.
metrics:
  scheduler_schedule_attempts:
    counter: &results
      - {result: scheduled, profile: even}
      - {result: unschedulable, profile: even}
      - {result: error, profile: even}
      - ...
  scheduler_scheduling_attempt_duration_seconds: {histogram: *results}
  scheduler_scheduling_algorithm_duration_seconds: {histogram: [{}, ...]}
  scheduler_pod_scheduling_attempts: {histogram: [{}, ...]}
  scheduler_pod_scheduling_sli_duration_seconds: {histogram: [{attempts: "1"}, {attempts: "2"}, ...]}
  scheduler_pending_pods:
    gauge: [{queue: active}, {queue: backoff}, {queue: unschedulable}, {queue: gated}, ...]
  scheduler_preemption_attempts: {counter: [{}, ...]}
  scheduler_preemption_victims: {histogram: [{}, ...]}
  scheduler_cache_size: {gauge: [{type: nodes}, {type: pods}, {type: assumed_pods}, ...]}
  leader_election_master_status: {gauge: [{name: even}]}
  rest_client_requests: {counter: [{code: "201", method: POST}, {code: <error>, method: POST}, ...]}
  spread_scheduler_cache_fresh: {gauge: [{}]}
  spread_scheduler_events_dropped: {counter: [{}, ...]}
  process_cpu_seconds: {counter: [{}]}
  process_resident_memory_bytes: {gauge: [{}]}
  process_open_fds: {gauge: [{}]}
