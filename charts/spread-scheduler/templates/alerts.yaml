{{- if .Values.monitoring.alerts.enabled }}
{{- $ours := include "spread-scheduler.series" . }}
{{- $onLeader := include "spread-scheduler.onLeader" . }}
{{- $name := .Values.config.schedulerName }}
{{- $webhook := include "spread-scheduler.usesWebhook" . }}
{{- /* Prometheus expands these, and Helm must leave them alone. */}}
{{- $workload := "{{ $labels.workload }}" }}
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
            summary: No replica of {{ $name }} leads, or none can be scraped.
            description: >-
              Without a leader, pods that name it stay Pending
              {{- if include "spread-scheduler.usesPolicy" . }}, as do those of labelled namespaces
              {{- else if $webhook }}, and labelled namespaces' new pods go to the default scheduler
              {{- end }}.
              Check that its pods run and its targets are up, and look for lease unreachable in the log.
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
        {{- if $webhook }}
        - alert: SpreadSchedulerWebhookUnreachable
          expr: max by (namespace, job) (spread_scheduler_webhook_reachable{ {{- $ours }}} {{ $onLeader }}) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The API server does not call the webhook of {{ $name }}, so new pods go past it.
            description: spread-scheduler report gives the likely cause, as does webhook unreachable in the leader's log.
        {{- end }}
        # The rules that name a workload look 2m back, so that a change of leader does not reset them.
        - alert: SpreadSchedulerPodsSlippedPast
          expr: max by (namespace, job, workload) (max_over_time(spread_scheduler_workload_slipped_pods{ {{- $ours }}}[2m]))
          for: 15m
          labels: {severity: info}
          annotations:
            summary: The default scheduler placed {{ "{{ $value }}" }} of the pods of {{ $workload }}, although its namespace is labelled for {{ $name }}.
            description: Once the webhook works again, restart the workload if spread-scheduler report shows it uneven.
        - alert: SpreadSchedulerWorkloadsUneven
          expr: max by (namespace, job, workload, level) (max_over_time(spread_scheduler_workload_skew{ {{- $ours }}}[2m]))
          for: 1h
          labels: {severity: info}
          annotations:
            # For a level with shares, it goes on to say what each value has and is due.
            summary: |-
              {{ $workload }} is uneven over {{ "{{ $labels.level }}" }}, with a skew of {{ "{{ $value }}" }}.
              {{ `{{- $of := printf "namespace=%q,job=%q,workload=%q,level=%q" $labels.namespace $labels.job $labels.workload $labels.level }}` }}
              {{ `{{- range printf "max by (value) (spread_scheduler_workload_share_pods{%s})" $of | query | sortByLabel "value" }} {{ .Labels.value }} has {{ .Value }}` }}
              {{ `{{- range printf "max(spread_scheduler_workload_share_wanted_pods{%s,value=%q})" $of .Labels.value | query }} (wanted {{ .Value }}){{ end }}.{{ end }}` }}
            description: spread-scheduler report -A says what would repair it.
        {{- $relaxed := printf "spread_scheduler_anti_affinity_relaxed_total{%s}" $ours }}
        # increase() misses what a replica counted before it was first scraped.
        - alert: SpreadSchedulerAntiAffinityRelaxed
          expr: sum by (namespace, job) (({{ $relaxed }} unless {{ $relaxed }} offset 30m) or increase({{ $relaxed }}[30m])) > 0
          labels: {severity: warning}
          annotations:
            summary: {{ $name }} has placed pods where they break one of their required anti-affinity terms.
            description: kubectl get events -A --field-selector reason=AntiAffinityRelaxed names them.
        - alert: SpreadSchedulerPodStaysDetached
          expr: max by (namespace, job, workload, name) (max_over_time(spread_scheduler_workload_detached_pod{ {{- $ours }}}[2m]))
          # By then its move should have been finished or undone.
          for: {{ (.Values.config.rebalance).readySeconds | default 600 | int | add 600 }}s
          labels: {severity: warning}
          annotations:
            summary: The pod {{ "{{ $labels.name }}" }} of {{ $workload }} is still out of its ReplicaSet, so no rollout replaces it.
            description: spread-scheduler report -A gives the command that puts it back, and move held up in the leader's log the cause.
        - alert: SpreadSchedulerMovesFailing
          expr: sum by (namespace, job) (increase(spread_scheduler_moves_total{ {{- $ours }},result=~"undone|failed"}[1h])) > 2
          labels: {severity: info}
          annotations:
            summary: Moves of {{ $name }} keep being undone.
            description: The RebalanceUndone and RebalanceFailed events of the workloads say why.
{{- end }}
