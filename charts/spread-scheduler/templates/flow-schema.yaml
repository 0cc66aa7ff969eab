{{- $version := ternary "v1" "v1beta3" (semverCompare ">=1.29.0-0" .Capabilities.KubeVersion.Version) -}}
{{- $name := include "spread-scheduler.clusterName" . -}}
{{- $account := dict "name" (include "spread-scheduler.serviceAccountName" .) "namespace" .Release.Namespace -}}
# Outside kube-system, a service account's Lease renewals would queue behind its own binds, and a
# burst of slow ones would cost the leader its Lease.
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: FlowSchema
metadata:
  name: lease.{{ $name }}
  labels:
    {{- include "spread-scheduler.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: leader-election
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
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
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
