{{/* Selects this release's series. kube-scheduler and other releases use the same metric names. */}}
{{- define "spread-scheduler.series" -}}
{{- if not .Values.monitoring.serviceMonitor.enabled -}}
{{- fail "monitoring.alerts and monitoring.dashboard query what the ServiceMonitor collects: set monitoring.serviceMonitor.enabled=true" -}}
{{- end -}}
namespace="{{ .Release.Namespace }}",job="{{ include "spread-scheduler.name" . }}"
{{- end }}

{{/* Follows a query whose figures mean nothing on a standby. */}}
{{- define "spread-scheduler.onLeader" -}}
and on (instance) (leader_election_master_status{ {{- include "spread-scheduler.series" . }}} == 1)
{{- end }}

{{/* The TLS port that has the series with workloads' names, or nothing if they are not served. */}}
{{- define "spread-scheduler.namedMetricsPort" -}}
{{- if or .Values.monitoring.serviceMonitor.enabled (.Values.monitoring.namedMetrics).enabled -}}
{{ (.Values.monitoring.namedMetrics).port | default 10252 }}
{{- end -}}
{{- end }}

{{- define "spread-scheduler.metricsReader" -}}
metrics-reader.{{ include "spread-scheduler.clusterName" . }}
{{- end }}
