{{- if and (include "spread-scheduler.usesWebhook" .) (not (include "spread-scheduler.usesCertManager" .)) }}
{{- $name := printf "%s.webhook" (include "spread-scheduler.clusterName" .) }}
{{- $fields := list "name" "admissionReviewVersions" "clientConfig.?service" "clientConfig.?url" "failurePolicy" "matchConditions" "matchPolicy" "namespaceSelector" "objectSelector" "reinvocationPolicy" "rules" "sideEffects" "timeoutSeconds" }}
# A role cannot limit a patch to the caBundle, and whoever can widen a webhook's rules can read and
# change every write in the cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations]
        resourceNames: [{{ include "spread-scheduler.clusterName" . }}]
        operations: [UPDATE]
  matchConditions:
    - name: is-the-scheduler
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ include "spread-scheduler.serviceAccountName" . }}"
  validations:
    {{- range $fields }}
    - expression: object.webhooks.map(each, each.?{{ . }}) == oldObject.webhooks.map(each, each.?{{ . }})
      message: spread-scheduler may change only the caBundle of its webhooks
    {{- end }}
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
