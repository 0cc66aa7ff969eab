{{- $webhook := .Values.admissionWebhook | default dict }}
{{- if $webhook.enabled }}
{{- if .Values.admissionPolicy.enabled }}
{{- fail "Set admissionWebhook.enabled or admissionPolicy.enabled, not both: the policy would go on taking pods while the scheduler is down" }}
{{- end }}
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
  {{- if include "spread-scheduler.usesCertManager" . }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: assign.spread-scheduler.local
    # With no answer the pod is created as it came, for the default scheduler.
    failurePolicy: Ignore
    timeoutSeconds: {{ $webhook.timeoutSeconds | default 2 }}
    sideEffects: None
    # Another webhook may add a device to the pod after we have taken it.
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
    # The replicas, or cert-manager, fill in the caBundle.
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        path: /assign
        port: 443
    rules:
      {{- include "spread-scheduler.newPods" . | nindent 6 }}
    {{- include "spread-scheduler.optedIn" . | nindent 4 }}
{{- end }}
