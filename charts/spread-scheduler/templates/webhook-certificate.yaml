{{- if include "spread-scheduler.usesCertManager" . }}
{{- $name := include "spread-scheduler.webhookName" . }}
{{- $issuer := .Values.admissionWebhook.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" (printf "%s-ca" $name) }}
# An authority that outlasts the certificates, so that a renewal does not change the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "spread-scheduler.namedMetadata" (list . (printf "%s-self-signed" $name)) }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "spread-scheduler.namedMetadata" (list . $issuer.name) }}
spec:
  isCA: true
  commonName: spread-scheduler webhook CA
  duration: 87600h0m0s
  secretName: {{ $issuer.name }}
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "spread-scheduler.namedMetadata" (list . $issuer.name) }}
spec:
  ca:
    secretName: {{ $issuer.name }}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "spread-scheduler.namedMetadata" (list . $name) }}
spec:
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  secretName: {{ $name }}
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}
