{{- define "spread-scheduler.rebalancingMetadata" -}}
metadata:
  name: {{ include "spread-scheduler.clusterName" . }}.rebalancing
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
  annotations:
    # Argo CD then removes it only after the replicas that no longer move pods have started.
    argocd.argoproj.io/sync-options: PruneLast=true
{{- end }}

{{- $on := dig "rebalance" "enabled" false .Values.config }}
{{- /* The upgrade that turns it off keeps the permission that undoes the moves under way. */}}
{{- $running := lookup "v1" "ConfigMap" .Release.Namespace (include "spread-scheduler.name" .) }}
{{- $wasOn := dig "data" "config.yaml" "" $running | fromYaml | dig "rebalance" "enabled" false }}
{{- if or $on $wasOn }}
{{- $name := printf "%s.rebalancing" (include "spread-scheduler.clusterName" .) }}
{{- $account := include "spread-scheduler.serviceAccountName" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "spread-scheduler.rebalancingMetadata" . }}
rules:
  # Detaching a pod from its ReplicaSet, and putting it back.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  {{- if $on }}
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "spread-scheduler.rebalancingMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
---
# A role cannot limit a patch to some fields, and a patch could otherwise change a pod's image.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "spread-scheduler.rebalancingMetadata" . }}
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
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}"
  validations:
    - expression: object.spec == oldObject.spec
      message: spread-scheduler may change only the metadata of a pod
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "spread-scheduler.rebalancingMetadata" . }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
