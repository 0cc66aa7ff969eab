{{- define "spread-scheduler.panels" }}
{{- $ours := include "spread-scheduler.series" . }}
{{- $onLeader := include "spread-scheduler.onLeader" . }}
- title: Attempts
  unit: ops
  queries:
    "{{ "{{result}}" }}": sum by (result) (rate(scheduler_schedule_attempts_total{ {{- $ours }}}[$__rate_interval]))
- title: Pending pods
  unit: short
  queries:
    "{{ "{{queue}}" }}": max by (queue) (scheduler_pending_pods{ {{- $ours }}} {{ $onLeader }})
{{- range $title, $histogram := dict "Time from queue to node" "scheduler_pod_scheduling_sli_duration_seconds" "Time to decide" "scheduler_scheduling_algorithm_duration_seconds" }}
- title: {{ $title }}
  unit: s
  queries:
    {{- range list 50 99 }}
    p{{ . }}: histogram_quantile(0.{{ . }}, sum by (le) (rate({{ $histogram }}_bucket{ {{- $ours }}}[$__rate_interval])))
    {{- end }}
{{- end }}
- title: Uneven workloads by level
  unit: short
  queries:
    "{{ "{{level}}" }}": max by (level) (spread_scheduler_level_uneven_workloads{ {{- $ours }}} {{ $onLeader }})
- title: Skew by level
  unit: short
  queries:
    "{{ "{{workload}} {{level}}" }}": max by (workload, level) (spread_scheduler_workload_skew{ {{- $ours }}} {{ $onLeader }})
- title: Moves
  unit: short
  queries:
    "{{ "{{result}}" }}": sum by (result) (increase(spread_scheduler_moves_total{ {{- $ours }}}[$__rate_interval]))
    in progress: sum(spread_scheduler_moves_in_progress{ {{- $ours }}})
- title: Webhook
  unit: short
  queries:
    "{{ "{{result}}" }}": sum by (result) (increase(spread_scheduler_admission_reviews_total{ {{- $ours }}}[$__rate_interval]))
    reachable: max(spread_scheduler_webhook_reachable{ {{- $ours }}} {{ $onLeader }})
- title: Pods to look at
  unit: short
  queries:
    slipped past the webhook: max(spread_scheduler_slipped_pods{ {{- $ours }}} {{ $onLeader }})
    detached: max(spread_scheduler_detached_pods{ {{- $ours }}} {{ $onLeader }})
    anti-affinity relaxed: sum(increase(spread_scheduler_anti_affinity_relaxed_total{ {{- $ours }}}[$__rate_interval]))
- title: Ranks repaired
  unit: ops
  queries:
    pods: sum(rate(spread_scheduler_ranks_repaired_total{ {{- $ours }}}[$__rate_interval]))
- title: Preemption
  unit: ops
  queries:
    attempts: sum(rate(scheduler_preemption_attempts_total{ {{- $ours }}}[$__rate_interval]))
    victims: sum(rate(scheduler_preemption_victims_sum{ {{- $ours }}}[$__rate_interval]))
- title: API requests
  unit: reqps
  queries:
    "{{ "{{method}} {{code}}" }}": sum by (method, code) (rate(rest_client_requests_total{ {{- $ours }}}[$__rate_interval]))
    events dropped: sum(rate(spread_scheduler_events_dropped_total{ {{- $ours }}}[$__rate_interval]))
- title: Replicas
  unit: short
  queries:
    leading: sum(leader_election_master_status{ {{- $ours }}})
    with a fresh cache: sum(spread_scheduler_cache_fresh{ {{- $ours }}})
- title: Cache
  unit: short
  queries:
    "{{ "{{type}}" }}": max by (type) (scheduler_cache_size{ {{- $ours }}} {{ $onLeader }})
- title: CPU cores
  unit: short
  queries:
    "{{ "{{pod}}" }}": rate(process_cpu_seconds_total{ {{- $ours }}}[$__rate_interval])
- title: Memory
  unit: bytes
  queries:
    "{{ "{{pod}}" }}": process_resident_memory_bytes{ {{- $ours }}}
{{- end }}

{{- define "spread-scheduler.dashboard" }}
title: {{ printf "Scheduler / %s" .Values.config.schedulerName | quote }}
uid: spread-scheduler-{{ sha256sum .Values.config.schedulerName | trunc 12 }}
schemaVersion: 39
tags: [spread-scheduler]
time: {from: now-3h, to: now}
refresh: 1m
graphTooltip: 1
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
panels:
  {{- range $index, $panel := include "spread-scheduler.panels" . | fromYamlArray }}
  - id: {{ add1 $index }}
    type: timeseries
    title: {{ $panel.title }}
    gridPos: {x: {{ mod $index 2 | mul 12 }}, "y": {{ div $index 2 | mul 8 }}, w: 12, h: 8}
    datasource: {type: prometheus, uid: "${datasource}"}
    fieldConfig:
      defaults: {unit: {{ $panel.unit }}, min: 0}
    targets:
      {{- range $position, $legend := keys $panel.queries | sortAlpha }}
      - refId: {{ substr $position (add1 $position | int) "ABCDEF" }}
        legendFormat: {{ quote $legend }}
        expr: {{ get $panel.queries $legend | quote }}
      {{- end }}
  {{- end }}
{{- end }}

{{- if .Values.monitoring.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "spread-scheduler.monitoringMetadata" (list . (printf "%s-dashboard" (include "spread-scheduler.name" .)) .Values.monitoring.dashboard.labels) }}
data:
  {{ include "spread-scheduler.clusterName" . }}.json: |
    {{- include "spread-scheduler.dashboard" . | fromYaml | toPrettyJson | nindent 4 }}
{{- end }}
