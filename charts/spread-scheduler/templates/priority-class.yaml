{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "spread-scheduler.clusterMetadata" . }}
description: For the scheduler's own pods, which no workload may preempt.
value: 1000000000
{{- end }}
