# Three zones of unequal size. Zone c is nearly full.
---
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: a1, topology.kubernetes.io/zone: zone-a}
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: a2, topology.kubernetes.io/zone: zone-a}
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: a3
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: a3, topology.kubernetes.io/zone: zone-a}
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: b1, topology.kubernetes.io/zone: zone-b}
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: b2, topology.kubernetes.io/zone: zone-b}
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: c1
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: c1, topology.kubernetes.io/zone: zone-c}
status:
  capacity: {cpu: 4, memory: 32Gi, pods: 110}
