# An empty cluster: three zones, each with an on-demand and a spot node, and volumes that lie in one zone.
---
apiVersion: v1
kind: Node
metadata:
  name: a-on-demand
  labels:
    kubernetes.io/hostname: a-on-demand
    topology.kubernetes.io/zone: zone-a
    karpenter.sh/capacity-type: on-demand
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: a-spot
  labels:
    kubernetes.io/hostname: a-spot
    topology.kubernetes.io/zone: zone-a
    karpenter.sh/capacity-type: spot
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: b-on-demand
  labels:
    kubernetes.io/hostname: b-on-demand
    topology.kubernetes.io/zone: zone-b
    karpenter.sh/capacity-type: on-demand
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: b-spot
  labels:
    kubernetes.io/hostname: b-spot
    topology.kubernetes.io/zone: zone-b
    karpenter.sh/capacity-type: spot
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: c-on-demand
  labels:
    kubernetes.io/hostname: c-on-demand
    topology.kubernetes.io/zone: zone-c
    karpenter.sh/capacity-type: on-demand
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: c-spot
  labels:
    kubernetes.io/hostname: c-spot
    topology.kubernetes.io/zone: zone-c
    karpenter.sh/capacity-type: spot
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: zonal}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
