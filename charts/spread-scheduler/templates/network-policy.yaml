{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
{{- $ports := $policy.apiServerPorts | default (list 443 6443) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "spread-scheduler.metadata" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: http, protocol: TCP}
        {{- if include "spread-scheduler.namedMetricsPort" . }}
        - {port: metrics, protocol: TCP}
        {{- end }}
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
        {{- range $ports }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
      {{- with $policy.apiServer }}
      to:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # Some clusters give pods the API server's name and not its address.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- if and $policy.apiServer (.Capabilities.APIVersions.Has "cilium.io/v2/CiliumNetworkPolicy") }}
---
# Under Cilium an ipBlock matches no node's address, and an API server may run on a node.
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
{{ include "spread-scheduler.metadata" . }}
spec:
  endpointSelector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
  egress:
    - toEntities: [kube-apiserver]
      toPorts:
        - ports:
            {{- range $ports }}
            - {port: {{ quote . }}, protocol: TCP}
            {{- end }}
{{- end }}
{{- end }}
