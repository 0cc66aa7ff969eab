{{- $budget := .Values.podDisruptionBudget | default dict }}
{{- if dig "enabled" true $budget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "spread-scheduler.metadata" . }}
spec:
  {{- if hasKey $budget "minAvailable" }}
  minAvailable: {{ $budget.minAvailable }}
  {{- else }}
  maxUnavailable: {{ dig "maxUnavailable" 1 $budget }}
  {{- end }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
{{- end }}
