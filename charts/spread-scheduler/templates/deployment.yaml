{{- $port := 10251 }}
{{- $configFolder := "/var/run/config" }}
{{- $certsFolder := "/var/run/webhook" }}
{{- $webhook := include "spread-scheduler.usesWebhook" . }}
{{- $metricsPort := include "spread-scheduler.namedMetricsPort" . }}
{{- $certManager := include "spread-scheduler.usesCertManager" . }}
{{- /* The image names its user, which leaves a platform such as OpenShift free to pick another. */}}
{{- $podSecurity := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- $checksum := dict "checksum/config" (toYaml .Values.config | sha256sum) }}
apiVersion: apps/v1
kind: Deployment
{{ include "spread-scheduler.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      # A new replica may need the ports of an old one's node.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      # An old replica stops only once a new one has filled its cache.
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
  selector:
    matchLabels:
      {{- include "spread-scheduler.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "spread-scheduler.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- merge $checksum (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      schedulerName: default-scheduler
      serviceAccountName: {{ include "spread-scheduler.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      priorityClassName: {{ .Values.priorityClassName | default (include "spread-scheduler.clusterName" .) | quote }}
      securityContext:
        {{- mergeOverwrite $podSecurity (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: scheduler
          image: {{ include "spread-scheduler.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [spread-scheduler]
          args:
            - run
            - --config={{ $configFolder }}/config.yaml
            - --http-address=[$(POD_IP)]:{{ $port }}
            {{- if $metricsPort }}
            - --metrics-address=[$(POD_IP)]:{{ $metricsPort }}
            {{- if $certManager }}
            - --metrics-certs={{ $certsFolder }}
            {{- end }}
            {{- end }}
            {{- if $webhook }}
            - --webhook-address=[$(POD_IP)]:{{ include "spread-scheduler.webhookPort" . }}
            {{- end }}
            {{- if $certManager }}
            - --webhook-certs={{ $certsFolder }}
            {{- end }}
            {{- if ne (.Values.logLevel | default "info") "info" }}
            - --log-level={{ .Values.logLevel }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            {{- if eq (dig "autoscaling" "constraint" "soft" .Values.config) "hard" }}
            # A replica owns its placeholders.
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ $port }}
            {{- if $metricsPort }}
            - name: metrics
              containerPort: {{ $metricsPort }}
            {{- end }}
            {{- if $webhook }}
            - name: webhook
              containerPort: {{ include "spread-scheduler.webhookPort" . }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            {{- mergeOverwrite $security (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: {{ $configFolder }}
              readOnly: true
            {{- if $certManager }}
            - name: webhook-certs
              mountPath: {{ $certsFolder }}
              readOnly: true
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "spread-scheduler.name" . | quote }}
        {{- if $certManager }}
        - name: webhook-certs
          secret:
            secretName: {{ include "spread-scheduler.webhookName" . }}
            # Scheduling does not wait for cert-manager.
            optional: true
        {{- end }}
      # Required anti-affinity would stall an upgrade on two nodes, and an install on one.
      topologySpreadConstraints:
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $otherwise }}
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "spread-scheduler.selector" $ | nindent 14 }}
        {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "imagePullSecrets" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
