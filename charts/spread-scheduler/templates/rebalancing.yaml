{{/* Takes the settings, and gives "true" or nothing. */}}
{{- define "spread-scheduler.movesPods" -}}
{{ if or (dig "rebalance" "enabled" false .) (dig "rebalance" "drains" false .) }}true{{ end }}
{{- end }}

{{- define "spread-scheduler.undoName" -}}
{{ include "spread-scheduler.clusterName" . }}.undo
{{- end }}

{{/* "true" while it is on, and for the first upgrade after that, which may find pods detached. */}}
{{- define "spread-scheduler.mayUndo" -}}
{{- $running := lookup "v1" "ConfigMap" .Release.Namespace (include "spread-scheduler.name" .) }}
{{- $wasOn := dig "data" "config.yaml" "" $running | fromYaml | include "spread-scheduler.movesPods" }}
{{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (include "spread-scheduler.undoName" .) }}
{{- $wasKept := eq (dig "metadata" "annotations" "helm.sh/resource-policy" "" $role) "keep" }}
{{- if or (include "spread-scheduler.movesPods" .Values.config) $wasOn $wasKept }}true{{ end }}
{{- end }}

{{/*
A rollback runs nothing of the revision that it leaves, so what undoes a move or lifts a gate has to
outlive it. Takes a list of the context, the objects' name, and whether their feature is on.
The scheduler's main role owns these objects, and they are collected when that is uninstalled.
A first revision finds no such role, and has nothing to be rolled back to.
*/}}
{{- define "spread-scheduler.lastingMetadata" -}}
{{- $owner := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (include "spread-scheduler.clusterName" (first .)) -}}
metadata:
  name: {{ index . 1 }}
  labels:
    {{- include "spread-scheduler.labels" (first .) | nindent 4 }}
  annotations:
    # Argo CD then removes it only after the replicas that no longer need it have started.
    argocd.argoproj.io/sync-options: PruneLast=true
  {{- with $owner }}
    helm.sh/resource-policy: {{ empty (last $) | ternary "delete" "keep" }}
  ownerReferences:
    - {apiVersion: {{ .apiVersion }}, kind: ClusterRole, name: {{ .metadata.name }}, uid: {{ .metadata.uid | quote }}}
  {{- end }}
{{- end }}

{{- define "spread-scheduler.undoMetadata" -}}
{{ include "spread-scheduler.lastingMetadata" (list . (include "spread-scheduler.undoName" .) (include "spread-scheduler.movesPods" .Values.config)) }}
{{- end }}

{{- define "spread-scheduler.undoRule" -}}
# Detaching a pod and putting it back. Under OwnerReferencesPermissionEnforcement, as on OpenShift,
# only those who may delete a pod may change its owner.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch, delete]
# By this the policy for gates knows that labels and owners may change.
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
{{- end }}

{{- $account := include "spread-scheduler.serviceAccountName" . }}
{{- if include "spread-scheduler.movesPods" .Values.config }}
{{- $name := printf "%s.rebalancing" (include "spread-scheduler.clusterName" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
rules:
  {{- if dig "rebalance" "enabled" false .Values.config }}
  # In a drain it is the drainer who evicts.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- if include "spread-scheduler.mayUndo" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "spread-scheduler.undoMetadata" . }}
rules:
  {{- include "spread-scheduler.undoRule" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "spread-scheduler.undoMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "spread-scheduler.undoName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ .Release.Namespace | quote }}
---
# A role cannot limit a patch to some fields, nor grant a right that is only to be looked at.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "spread-scheduler.undoMetadata" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE, DELETE]
  matchConditions:
    - name: is-the-scheduler
      expression: >-
        request.userInfo.username in [
        "system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}",
        "system:serviceaccount:{{ .Release.Namespace }}:{{ include "spread-scheduler.uninstallName" . }}"]
  validations:
    - expression: >-
        request.operation != "UPDATE" || object.spec == oldObject.spec ||
        {{- include "spread-scheduler.liftsTheGate" . | nindent 8 }}
      message: spread-scheduler may change only the metadata of a pod, and lift its own gate
    # This policy may outlive the values that it was made from. Only preemption is granted "get".
    - expression: >-
        request.operation != "DELETE" || authorizer.requestResource.check("get").allowed() ||
        {{ include "spread-scheduler.isPlaceholder" "oldObject" }}
      message: spread-scheduler may delete a pod only for preemption
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "spread-scheduler.undoMetadata" . }}
spec:
  policyName: {{ include "spread-scheduler.undoName" . }}
  validationActions: [Deny]
{{- end }}
