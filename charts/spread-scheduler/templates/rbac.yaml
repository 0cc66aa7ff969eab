{{- $account := .Values.serviceAccount | default dict }}
{{- if dig "create" true $account }}
apiVersion: v1
kind: ServiceAccount
{{ include "spread-scheduler.namedMetadata" (list . (include "spread-scheduler.serviceAccountName" .)) }}
  {{- with $account.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "spread-scheduler.clusterMetadata" . }}
rules:
  # The cache.
  - apiGroups: [""]
    resources:
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list, watch]
  # Whether there is a node autoscaler, and which nodes it could add or is adding.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  # Placing a pod and its volumes, or saying why not.
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes, pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  {{- if .Values.config.preemption }}
  # Preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  {{- end }}
  {{- if and (include "spread-scheduler.usesWebhook" .) (not (include "spread-scheduler.usesCertManager" .)) }}
  # Each replica adds its own certificate to the webhook's caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "spread-scheduler.clusterName" . }}]
    verbs: [get, patch]
  {{- end }}
  {{- if include "spread-scheduler.namedMetricsPort" . }}
  # Who asks for the metrics that name workloads, and whether they may.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "spread-scheduler.metadata" . }}
rules:
  # Kubernetes cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Values.config.schedulerName | quote }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "spread-scheduler.clusterMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "spread-scheduler.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "spread-scheduler.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "spread-scheduler.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "spread-scheduler.name" . | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "spread-scheduler.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
