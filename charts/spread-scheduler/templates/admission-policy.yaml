{{- if and .Release.IsInstall (include "spread-scheduler.webhookReplacesPolicy" .) (not (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy")) }}
{{- fail "admissionPolicy.enabled needs the MutatingAdmissionPolicy API of Kubernetes 1.36, which this cluster does not serve. The webhook works without it, and docs/webhook.md compares the two. helm template asks no cluster: add --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- end }}
{{- if include "spread-scheduler.usesPolicy" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
{{ include "spread-scheduler.clusterMetadata" . }}
spec:
  # If the policy fails, the pod is still created, for the default scheduler.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      {{- include "spread-scheduler.newPods" . | nindent 6 }}
    {{- include "spread-scheduler.optedIn" . | nindent 4 }}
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
    - name: requests-no-device-class-by-name
      expression: >-
        !{{ include "spread-scheduler.requests" `name.startsWith("deviceclass.resource.kubernetes.io/")` }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "replace", path: "/spec/schedulerName", value: {{ .Values.config.schedulerName | quote }}}]
    # The pod was written for Kubernetes' reading of its required anti-affinity terms.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !has(object.metadata.annotations)
          ? [JSONPatch{op: "add", path: "/metadata/annotations", value: {"spread-scheduler/anti-affinity-terms": "any"}}]
          : "spread-scheduler/anti-affinity-terms" in object.metadata.annotations
          ? []
          : [JSONPatch{op: "add", path: "/metadata/annotations/spread-scheduler~1anti-affinity-terms", value: "any"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
{{ include "spread-scheduler.clusterMetadata" . }}
spec:
  policyName: {{ include "spread-scheduler.clusterName" . }}
---
{{- $devices := printf "%s.devices" (include "spread-scheduler.clusterName" .) }}
# A policy sees one DeviceClass at a time, so it cannot ask for "none of them". This one runs for
# each class, and again after the policy above, and hands back the pods that request its resource.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $devices }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: resource.k8s.io/v1, kind: DeviceClass}
  matchConstraints:
    resourceRules:
      {{- include "spread-scheduler.newPods" . | nindent 6 }}
    {{- include "spread-scheduler.optedIn" . | nindent 4 }}
  # A policy is run again only if it matched, so the scheduler's name is no condition.
  matchConditions:
    - name: requests-the-resource-of-the-class
      expression: >-
        has(params.spec.extendedResourceName) &&
        {{ include "spread-scheduler.requests" "name == params.spec.extendedResourceName" }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.schedulerName == {{ .Values.config.schedulerName | quote }}
          ? [JSONPatch{op: "replace", path: "/spec/schedulerName", value: "default-scheduler"}]
          : []
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $devices }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  policyName: {{ $devices }}
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
{{- end }}
