{{- define "spread-scheduler.uninstallName" -}}
{{ include "spread-scheduler.name" . | trunc 53 | trimSuffix "-" }}-uninstall
{{- end }}

{{/* Takes a list of the context, the object's name, its namespace and its place in the order. */}}
{{- define "spread-scheduler.uninstallMetadata" -}}
metadata:
  name: {{ index . 1 | quote }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "spread-scheduler.labels" (first .) | nindent 4 }}
  annotations:
    # Afterwards and not before, since only then can no move start, and no pod be gated.
    helm.sh/hook: post-delete
    helm.sh/hook-weight: {{ last . | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- if or (include "spread-scheduler.mayUndo" .) (include "spread-scheduler.mayLiftGates" .) }}
{{- $name := include "spread-scheduler.uninstallName" . }}
{{- $role := printf "%s.uninstall" (include "spread-scheduler.clusterName" .) }}
{{- /* Admission knows our own pods by the first. The scheduler's selector must not match. */}}
{{- $labels := dict "app.kubernetes.io/name" "spread-scheduler" "app.kubernetes.io/instance" $name }}
{{- $podSecurity := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
apiVersion: v1
kind: ServiceAccount
{{ include "spread-scheduler.uninstallMetadata" (list . $name .Release.Namespace 0) }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "spread-scheduler.uninstallMetadata" (list . $role "" 0) }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch]
  {{- if include "spread-scheduler.mayUndo" . }}
  {{- include "spread-scheduler.undoRule" . | nindent 2 }}
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "spread-scheduler.uninstallMetadata" (list . $role "" 1) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ $name | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- if (.Values.networkPolicy).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "spread-scheduler.uninstallMetadata" (list . $name .Release.Namespace 1) }}
spec:
  podSelector:
    matchLabels:
      {{- toYaml $labels | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        {{- range .Values.networkPolicy.apiServerPorts | default (list 443 6443) }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
---
# Puts back the pods that were in the middle of a move, and lifts the gates that still stand.
apiVersion: batch/v1
kind: Job
{{ include "spread-scheduler.uninstallMetadata" (list . $name .Release.Namespace 2) }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 280
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        {{- merge (deepCopy $labels) (.Values.podLabels | default dict) (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      schedulerName: default-scheduler
      restartPolicy: Never
      serviceAccountName: {{ $name | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        {{- mergeOverwrite $podSecurity (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: clean-up
          image: {{ include "spread-scheduler.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [spread-scheduler]
          args: [clean-up, --scheduler-name={{ .Values.config.schedulerName }}]
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            {{- mergeOverwrite $security (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "imagePullSecrets" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}
