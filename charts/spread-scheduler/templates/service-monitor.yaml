{{- if .Values.monitoring.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
{{ include "spread-scheduler.metadata" . }}
spec:
  clusterIP: None
  selector:
    {{- include "spread-scheduler.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "spread-scheduler.monitoringMetadata" (list . (include "spread-scheduler.name" .) .Values.monitoring.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      {{- with .Values.monitoring.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
