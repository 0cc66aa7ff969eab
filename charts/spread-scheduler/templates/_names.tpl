{{/* The name of the objects in the release's namespace. */}}
{{- define "spread-scheduler.name" -}}
{{- $chart := .Values.nameOverride | default "spread-scheduler" -}}
{{- $usual := contains $chart .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $chart) -}}
{{ .Values.fullnameOverride | default $usual | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "spread-scheduler.serviceAccountName" -}}
{{ (.Values.serviceAccount).name | default (include "spread-scheduler.name" .) }}
{{- end }}

{{/*
The name of the cluster-wide objects. Two releases with one scheduler name, in two namespaces,
would each elect a leader for the same pods. This name makes Helm refuse the second release.
*/}}
{{- define "spread-scheduler.clusterName" -}}
spread-scheduler.{{ .Values.config.schedulerName }}
{{- end }}

{{/* No value changes these: admission knows a scheduler's own pods by the first. */}}
{{- define "spread-scheduler.selector" -}}
app.kubernetes.io/name: spread-scheduler
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "spread-scheduler.ownLabels" -}}
{{ include "spread-scheduler.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{- define "spread-scheduler.labels" -}}
{{ include "spread-scheduler.labelsWith" (list . dict) }}
{{- end }}

{{/* Takes a list of the context and one object's labels, which win over commonLabels. */}}
{{- define "spread-scheduler.labelsWith" -}}
{{- $context := first . -}}
{{ merge (include "spread-scheduler.ownLabels" $context | fromYaml) (last . | default dict) ($context.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- define "spread-scheduler.metadata" -}}
{{ include "spread-scheduler.namedMetadata" (list . (include "spread-scheduler.name" .)) }}
{{- end }}

{{/* Takes a list of the context and the name. */}}
{{- define "spread-scheduler.namedMetadata" -}}
metadata:
  name: {{ last . | quote }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "spread-scheduler.labels" (first .) | nindent 4 }}
{{- end }}

{{/* Takes a list of the context, the name and the labels by which a monitoring tool finds it. */}}
{{- define "spread-scheduler.monitoringMetadata" -}}
{{- $context := first . -}}
metadata:
  name: {{ index . 1 | quote }}
  namespace: {{ $context.Release.Namespace | quote }}
  labels:
    {{- mergeOverwrite (include "spread-scheduler.labels" $context | fromYaml) (last . | default dict) | toYaml | nindent 4 }}
{{- end }}

{{- define "spread-scheduler.clusterMetadata" -}}
metadata:
  name: {{ include "spread-scheduler.clusterName" . }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
{{- end }}

{{- define "spread-scheduler.image" -}}
{{- $missing := "image.repository is required, since no image is published: build and push one as docs/install.md shows, then add --set image.repository=REGISTRY/spread-scheduler" -}}
{{- with .Values.image -}}
{{ required $missing .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* A namespace with this label gives its pods to the scheduler that the value names. */}}
{{- define "spread-scheduler.namespaceLabel" -}}
spread-scheduler/scheduler-name
{{- end }}
