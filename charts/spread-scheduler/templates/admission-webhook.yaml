{{- if and (include "spread-scheduler.holdsEvictions" .) (not (include "spread-scheduler.usesWebhook" .)) }}
{{- fail "config.rebalance.drains holds evictions back with a webhook, so it needs admissionWebhook.enabled=true" }}
{{- end }}
{{- if include "spread-scheduler.usesWebhook" . }}
{{- $policy := include "spread-scheduler.usesPolicy" . }}
{{- $name := include "spread-scheduler.webhookName" . }}
apiVersion: v1
kind: Service
{{ include "spread-scheduler.namedMetadata" (list . $name) }}
spec:
  selector:
    {{- include "spread-scheduler.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "spread-scheduler.clusterMetadata" . }}
  annotations:
    # AKS would otherwise edit each namespaceSelector, on which Helm 4's upgrades then conflict.
    admissions.enforcer/disabled: "true"
    {{- if include "spread-scheduler.usesCertManager" . }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
    {{- end }}
# No pod matches both of the first two. Neither may be called assign.spread-scheduler.local: where that
# is installed AKS owns its selector, and only a new name avoids the conflict.
webhooks:
  {{- if not $policy }}
  - name: labelled-namespaces.spread-scheduler.local
    # With no answer the pod is created as it came.
    failurePolicy: Ignore
    {{- include "spread-scheduler.webhookCall" (list . "/assign") | nindent 4 }}
    # Another webhook may add a device to the pod after we have taken it.
    reinvocationPolicy: IfNeeded
    rules:
      {{- include "spread-scheduler.newPods" . | nindent 6 }}
    {{- include "spread-scheduler.optedIn" . | nindent 4 }}
  {{- end }}
  - name: named-pods.spread-scheduler.local
    # With no answer the pod is created as it came.
    failurePolicy: Ignore
    {{- include "spread-scheduler.webhookCall" (list . "/assign") | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      {{- include "spread-scheduler.newPods" . | nindent 6 }}
    {{- if not $policy }}
    namespaceSelector:
      matchExpressions:
        - key: {{ include "spread-scheduler.namespaceLabel" . }}
          operator: NotIn
          values: [{{ .Values.config.schedulerName | quote }}]
    {{- end }}
    matchConditions:
      - name: names-this-scheduler
        expression: object.spec.schedulerName == {{ .Values.config.schedulerName | quote }}
  {{- if include "spread-scheduler.usesGates" . }}
  - name: shares.spread-scheduler.local
    # With no answer the pod is not gated, and is still placed by its shares.
    failurePolicy: Ignore
    {{- include "spread-scheduler.webhookCall" (list . "/gate") | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      {{- include "spread-scheduler.newPods" . | nindent 6 }}
    matchConditions:
      - name: names-this-scheduler
        expression: object.spec.schedulerName == {{ .Values.config.schedulerName | quote }}
      {{- if not .Values.config.shares }}
      - name: has-shares
        expression: '"spread-scheduler/shares" in object.metadata.?annotations.orValue({})'
      {{- end }}
  {{- end }}
  {{- if include "spread-scheduler.holdsEvictions" . }}
  # An Eviction says nothing of its pod, so this is asked about all. It changes none.
  - name: evictions.spread-scheduler.local
    # With no answer the eviction goes ahead.
    failurePolicy: Ignore
    # It reads the pod and its node, and may write the pod's status.
    timeoutSeconds: 5
    sideEffects: NoneOnDryRun
    {{- include "spread-scheduler.webhookClient" (list . "/evict") | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
  {{- end }}
  # The leader's check that the API server can call those above. It matches only that dry run,
  # so it can hold up nothing that is stored. Only a webhook that fails closed tells why it failed.
  - name: probe.spread-scheduler.local
    failurePolicy: Fail
    {{- include "spread-scheduler.webhookCall" (list . "/probe") | nindent 4 }}
    rules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE]
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    objectSelector:
      matchLabels:
        spread-scheduler/probe: {{ .Values.config.schedulerName | quote }}
    matchConditions:
      - name: is-a-dry-run
        expression: request.dryRun
{{- end }}
