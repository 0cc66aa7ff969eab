{{- if .Values.monitoring.alerts.enabled }}
{{- $ours := include "spread-scheduler.series" . }}
{{- $onLeader := include "spread-scheduler.onLeader" . }}
{{- $name := .Values.config.schedulerName }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "spread-scheduler.monitoringMetadata" (list . (include "spread-scheduler.name" .) .Values.monitoring.alerts.labels) }}
spec:
  groups:
    - name: {{ include "spread-scheduler.clusterName" . }}
      rules:
        - alert: SpreadSchedulerNoLeader
          expr: absent(leader_election_master_status{ {{- $ours }}} == 1)
          for: 3m
          labels: {severity: critical, namespace: {{ .Release.Namespace | quote }}}
          annotations:
            summary: No replica of {{ $name }} leads, so its new pods stay Pending.
            description: Check that its pods run, and look in their logs for errors about the Lease.
        - alert: SpreadSchedulerCacheStale
          expr: max by (namespace, job) (spread_scheduler_cache_fresh{ {{- $ours }}} {{ $onLeader }}) == 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: {{ $name }} has lost its view of the cluster, so it places no pod.
            description: The leader's log names the watch that fails.
        - alert: SpreadSchedulerRequestsRefused
          expr: sum by (namespace, job) (rate(rest_client_requests_total{ {{- $ours }},code=~"401|403"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The API server keeps refusing requests of {{ $name }}.
            description: The log names the missing permission, or the admission rule that refused.
        - alert: SpreadSchedulerAttemptsFailing
          expr: sum by (namespace, job) (rate(scheduler_schedule_attempts_total{ {{- $ours }},result="error"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Attempts of {{ $name }} keep ending in errors.
            description: The leader's log names the pods and the errors.
        - alert: SpreadSchedulerPodsUnschedulable
          expr: max by (namespace, job) (scheduler_pending_pods{ {{- $ours }},queue="unschedulable"} {{ $onLeader }}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: {{ $name }} has had pods that fit on no node for 30 minutes.
            description: Run spread-scheduler explain -A to see why.
        - alert: SpreadSchedulerWorkloadsUneven
          expr: max by (namespace, job, level) (spread_scheduler_level_uneven_workloads{ {{- $ours }}} {{ $onLeader }}) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: Some workloads of {{ $name }} are uneven over {{ "{{ $labels.level }}" }}.
            description: spread_scheduler_workload_skew names them, and spread-scheduler report -A says what would mend each.
        - alert: SpreadSchedulerMovesFailing
          expr: sum by (namespace, job) (increase(spread_scheduler_moves_total{ {{- $ours }},result=~"undone|failed"}[1h])) > 2
          labels: {severity: info}
          annotations:
            summary: Moves of {{ $name }} keep being undone.
            description: The RebalanceUndone and RebalanceFailed events of the workloads say why.
{{- end }}
