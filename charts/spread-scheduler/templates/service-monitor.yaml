{{- if .Values.monitoring.serviceMonitor.enabled }}
{{- $scraper := printf "%s-scraper" (include "spread-scheduler.name" .) }}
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
    - name: metrics
      port: 443
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "spread-scheduler.monitoringMetadata" (list . (include "spread-scheduler.name" .) .Values.monitoring.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      path: /metrics
      scheme: https
      authorization:
        credentials: {name: {{ $scraper | quote }}, key: token}
      tlsConfig:
        {{- if include "spread-scheduler.usesCertManager" . }}
        {{- $certificate := include "spread-scheduler.webhookName" . }}
        serverName: {{ $certificate }}.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ $certificate | quote }}, key: ca.crt}
        {{- else }}
        # Each replica makes its own certificate.
        insecureSkipVerify: true
        {{- end }}
      {{- with .Values.monitoring.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
---
# Prometheus logs in with this account, which may only read /metrics. Its own token can do far more,
# so it should not go to a server that it cannot verify, and some platforms forbid sending it.
apiVersion: v1
kind: ServiceAccount
{{ include "spread-scheduler.namedMetadata" (list . $scraper) }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
{{ include "spread-scheduler.namedMetadata" (list . $scraper) }}
  annotations:
    kubernetes.io/service-account.name: {{ $scraper | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "spread-scheduler.metricsReader" . }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "spread-scheduler.metricsReader" . }}
subjects:
  - kind: ServiceAccount
    name: {{ $scraper | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- if include "spread-scheduler.namedMetricsPort" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "spread-scheduler.metricsReader" . }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- end }}
