{{/* "true" if pods with shares are gated. By default that is where Karpenter is installed. */}}
{{- define "spread-scheduler.usesGates" -}}
{{- $given := toString (dig "gates" "auto" (.Values.admissionWebhook | default dict)) }}
{{- $hasKarpenter := .Capabilities.APIVersions.Has "karpenter.sh/v1" }}
{{- if and (include "spread-scheduler.usesWebhook" .) (or (eq $given "true") (and (eq $given "auto") $hasKarpenter)) }}true{{ end }}
{{- end }}

{{- define "spread-scheduler.gatesName" -}}
{{ include "spread-scheduler.clusterName" . }}.gates
{{- end }}

{{/* "true" while it is on, and for the first upgrade after that, which may find pods gated. */}}
{{- define "spread-scheduler.mayLiftGates" -}}
{{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (include "spread-scheduler.gatesName" .) }}
{{- $wasOn := dig "metadata" "annotations" "spread-scheduler/gates" "" $role }}
{{- if or (include "spread-scheduler.usesGates" .) $wasOn }}true{{ end }}
{{- end }}

{{/*
CEL for "the update removes our gate, and changes nothing else in the spec except that it may put
one preferred node affinity first". The API server lets no other affinity change.
*/}}
{{- define "spread-scheduler.liftsTheGate" -}}
{{- $gate := printf "%s/shares" .Values.config.schedulerName | quote }}
{{- $nodes := "spec.?affinity.?nodeAffinity" }}
{{- $preferred := printf "%s.?preferredDuringSchedulingIgnoredDuringExecution.orValue([])" $nodes }}
{{- $required := printf "%s.?requiredDuringSchedulingIgnoredDuringExecution" $nodes -}}
(oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == {{ $gate }})
&& object.spec.?schedulingGates.orValue([]) == oldObject.spec.schedulingGates.filter(gate, gate.name != {{ $gate }})
&& [object, oldObject].all(pod, dyn(pod.spec).all(field, field in ["schedulingGates", "affinity"] || dyn(object.spec)[?field] == dyn(oldObject.spec)[?field]))
&& object.{{ $required }} == oldObject.{{ $required }}
&& size(object.{{ $preferred }}) <= size(oldObject.{{ $preferred }}) + 1
&& oldObject.{{ $preferred }}.all(term, term in object.{{ $preferred }}))
{{- end }}

{{- if include "spread-scheduler.mayLiftGates" . }}
{{- $name := include "spread-scheduler.gatesName" . }}
{{- $isOn := include "spread-scheduler.usesGates" . }}
{{- $metadata := include "spread-scheduler.lastingMetadata" (list . $name $isOn) | fromYaml }}
{{- $_ := set $metadata.metadata.annotations "spread-scheduler/gates" $isOn }}
{{- $account := include "spread-scheduler.serviceAccountName" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ toYaml $metadata }}
rules:
  # Lifting the gate.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ toYaml $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ .Release.Namespace | quote }}
---
# A role cannot limit a patch to some fields.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ toYaml $metadata }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
  matchConditions:
    - name: is-the-scheduler
      expression: >-
        request.userInfo.username in [
        "system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}",
        "system:serviceaccount:{{ .Release.Namespace }}:{{ include "spread-scheduler.uninstallName" . }}"]
  validations:
    - expression: >-
        object.spec == oldObject.spec ||
        {{- include "spread-scheduler.liftsTheGate" . | nindent 8 }}
      message: spread-scheduler may change the spec of a pod only to lift its own gate
    - expression: object.metadata.?finalizers == oldObject.metadata.?finalizers
      message: spread-scheduler may change no finalizer of a pod
    # This policy may outlive the values that it was made from. Only moves may list Deployments.
    - expression: >-
        ["labels", "ownerReferences"].all(field,
        dyn(object.metadata)[?field] == dyn(oldObject.metadata)[?field])
        || authorizer.group("apps").resource("deployments").check("list").allowed()
      message: spread-scheduler may change the labels and owners of a pod only for a move
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ toYaml $metadata }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
