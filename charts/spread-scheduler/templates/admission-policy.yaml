{{- if .Values.admissionPolicy.enabled }}
{{- $apiVersion := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" .) }}
{{- $apiVersion = . }}
{{- end }}
{{- end }}
{{- if not $apiVersion }}
{{- fail "admissionPolicy.enabled needs the MutatingAdmissionPolicy API, which this cluster does not serve: docs/install.md shows how to turn it on, and a Kustomize patch that works without it. With helm template, add --api-versions admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" }}
{{- end }}
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
{{ include "spread-scheduler.clusterMetadata" . }}
spec:
  # If the policy fails, the pod is still created, for the default scheduler.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchLabels:
        {{ include "spread-scheduler.namespaceLabel" . }}: {{ .Values.config.schedulerName | quote }}
    # No release's pods: two releases could otherwise each wait for the other.
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/name, operator: NotIn, values: [spread-scheduler]}
  matchConditions:
    - name: asks-for-no-other-scheduler
      expression: object.spec.schedulerName == "default-scheduler"
    # This leaves out mirror pods too, which are created on their node.
    - name: has-no-node
      expression: object.spec.?nodeName.orValue("") == ""
    - name: not-of-a-daemon-set
      expression: '!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "DaemonSet")'
    - name: has-no-resource-claims
      expression: object.spec.?resourceClaims.orValue([]).size() == 0
    - name: is-in-no-gang
      expression: '!has(dyn(object.spec).schedulingGroup) && !has(dyn(object.spec).workloadRef)'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "replace", path: "/spec/schedulerName", value: {{ .Values.config.schedulerName | quote }}}]
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
{{ include "spread-scheduler.clusterMetadata" . }}
spec:
  policyName: {{ include "spread-scheduler.clusterName" . }}
{{- end }}
