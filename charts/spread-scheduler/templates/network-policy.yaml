{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "spread-scheduler.metadata" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: http, protocol: TCP}]
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if include "spread-scheduler.usesWebhook" . }}
    # From anywhere: an API server's calls may come through a tunnel or from a node's address.
    - ports: [{port: webhook, protocol: TCP}]
    {{- end }}
  egress:
    - ports:
        {{- range $policy.apiServerPorts | default (list 443 6443) }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
      {{- with $policy.apiServer }}
      to:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # Some clusters give pods the API server's name and not its address.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
