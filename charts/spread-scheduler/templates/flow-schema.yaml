{{- if dig "enabled" true (.Values.flowSchemas | default dict) }}
{{- $name := include "spread-scheduler.clusterName" . -}}
{{- $account := dict "name" (include "spread-scheduler.serviceAccountName" .) "namespace" .Release.Namespace }}
# Outside kube-system, a service account's Lease renewals would queue behind its own binds, and a
# burst of slow ones would cost the leader its Lease. The level leader-election would suit them,
# but GKE refuses schemas for levels that it deems critical to the cluster.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: lease.{{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: global-default
  matchingPrecedence: 200
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {{ toJson $account }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [create, get, update]
          namespaces: [{{ .Release.Namespace | quote }}]
---
# The other requests keep the level that all service accounts have. They queue by namespace, as
# kube-scheduler's do, so that a namespace whose writes are slow does not fill everyone's queue.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: work.{{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: workload-low
  # Just ahead of the built-in `service-accounts`, so that an administrator's own schema wins.
  matchingPrecedence: 8999
  distinguisherMethod:
    type: ByNamespace
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {{ toJson $account }}
      resourceRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: ["*"]
          clusterScope: true
          namespaces: ["*"]
{{- end }}
