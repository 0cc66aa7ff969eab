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

{{/*
These give "true" or nothing. With --reuse-values, a value that an older chart lacked is absent.

Helm can neither upgrade nor uninstall a release that holds an API version which is no longer
served. So the policy is made only as v1, and until that is served the webhook does its work.
*/}}
{{- define "spread-scheduler.usesPolicy" -}}
{{ if and .Values.admissionPolicy.enabled (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy") }}true{{ end }}
{{- end }}

{{- define "spread-scheduler.webhookReplacesPolicy" -}}
{{ if and .Values.admissionPolicy.enabled (not (include "spread-scheduler.usesPolicy" .)) }}true{{ end }}
{{- end }}

{{- define "spread-scheduler.usesWebhook" -}}
{{ if or (dig "enabled" true (.Values.admissionWebhook | default dict)) (include "spread-scheduler.webhookReplacesPolicy" .) }}true{{ end }}
{{- end }}

{{- define "spread-scheduler.holdsEvictions" -}}
{{ if dig "rebalance" "drains" false .Values.config }}true{{ end }}
{{- end }}

{{- define "spread-scheduler.usesCertManager" -}}
{{ if and (include "spread-scheduler.usesWebhook" .) ((.Values.admissionWebhook).certManager).enabled }}true{{ end }}
{{- end }}

{{/*
10250 is the one port besides 443 that GKE's private control planes can reach on a pod by default.
But the kubelet holds it on the host's network, and in every pod on EKS's Fargate. EKS is known by
its version or, since some tools cut that short, by an API that only it serves.
*/}}
{{- define "spread-scheduler.webhookPort" -}}
{{- $isEKS := or (contains "-eks-" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "vpcresources.k8s.aws/v1beta1") -}}
{{ (.Values.admissionWebhook).port | default (or $isEKS .Values.hostNetwork | empty | ternary 10250 9443) }}
{{- end }}

{{/* The fields that the webhooks on new objects share. Takes a list of the context and the path. */}}
{{- define "spread-scheduler.webhookCall" -}}
timeoutSeconds: {{ ((first .).Values.admissionWebhook).timeoutSeconds | default 2 }}
sideEffects: None
{{ include "spread-scheduler.webhookClient" . }}
{{- end }}

{{- define "spread-scheduler.webhookClient" -}}
{{- $context := first . -}}
admissionReviewVersions: [v1]
# The replicas, or cert-manager, fill in the caBundle.
clientConfig:
  service:
    name: {{ include "spread-scheduler.webhookName" $context }}
    namespace: {{ $context.Release.Namespace | quote }}
    path: {{ last . }}
    port: 443
{{- end }}
