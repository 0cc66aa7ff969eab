{{/* CEL for "the pod in this variable can never run". */}}
{{- define "spread-scheduler.isPlaceholder" -}}
({{ . }}.spec.containers + {{ . }}.spec.?initContainers.orValue([])).all(container, container.image == "placeholder.invalid/never-runs")
{{- end }}

{{- if eq (dig "autoscaling" "constraint" "soft" .Values.config) "hard" }}
{{- $name := printf "%s.placeholders" (include "spread-scheduler.clusterName" .) }}
{{- $account := include "spread-scheduler.serviceAccountName" . }}
# Pods that are never bound, and ask the autoscaler for room in any zone. See docs/autoscalers.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "spread-scheduler.namedMetadata" (list . $name) }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "spread-scheduler.namedMetadata" (list . $name) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ .Release.Namespace | quote }}
---
# Whoever may create a pod could otherwise run it with any account or Secret of the namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      {{- include "spread-scheduler.newPods" . | nindent 6 }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
  matchConditions:
    - name: by-the-scheduler
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}"
  validations:
    - message: the scheduler may create only placeholders, which cannot run
      expression: >-
        {{ include "spread-scheduler.isPlaceholder" "object" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
