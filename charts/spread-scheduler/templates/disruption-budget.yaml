apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "spread-scheduler.metadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
