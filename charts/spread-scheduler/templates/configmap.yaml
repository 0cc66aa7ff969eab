{{- if has .Values.config.schedulerName (list "default-scheduler" "kube-scheduler") }}
{{- fail (printf "config.schedulerName cannot be %s: kube-scheduler uses that name for its pods or its Lease" .Values.config.schedulerName) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "spread-scheduler.metadata" . }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
