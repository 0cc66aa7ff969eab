{{/* What the admission policy and the admission webhook have in common. */}}
{{- define "spread-scheduler.newPods" -}}
- apiGroups: [""]
  apiVersions: [v1]
  resources: [pods]
  operations: [CREATE]
{{- end }}

{{- define "spread-scheduler.optedIn" -}}
namespaceSelector:
  matchLabels:
    {{ include "spread-scheduler.namespaceLabel" . }}: {{ .Values.config.schedulerName | quote }}
# No release's pods: two releases could otherwise each wait for the other.
objectSelector:
  matchExpressions:
    - {key: app.kubernetes.io/name, operator: NotIn, values: [spread-scheduler]}
{{- end }}

{{/* CEL for "a container requests a resource whose `name` passes the given test". */}}
{{- define "spread-scheduler.requests" -}}
(object.spec.containers + object.spec.?initContainers.orValue([])).exists(container, has(container.resources) && has(dyn(container.resources).requests) && dyn(container.resources).requests.exists(name, {{ . }}))
{{- end }}

{{- define "spread-scheduler.webhookName" -}}
{{ include "spread-scheduler.name" . | trunc 55 | trimSuffix "-" }}-webhook
{{- end }}

{{/* These two give "true" or nothing. Values that are absent count as false. */}}
{{- define "spread-scheduler.usesWebhook" -}}
{{ if (.Values.admissionWebhook).enabled }}true{{ end }}
{{- end }}

{{- define "spread-scheduler.usesCertManager" -}}
{{ if and (.Values.admissionWebhook).enabled ((.Values.admissionWebhook).certManager).enabled }}true{{ end }}
{{- end }}

{{/* The one port besides 443 that GKE's private control planes can reach on a pod by default. */}}
{{- define "spread-scheduler.webhookPort" -}}
10250
{{- end }}
