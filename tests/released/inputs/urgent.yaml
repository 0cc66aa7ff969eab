# A pod that fits in cluster/ only by preemption.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 100
---
apiVersion: v1
kind: Pod
metadata: {name: urgent, namespace: shop}
spec:
  schedulerName: spread-scheduler
  priorityClassName: high
  nodeSelector: {kubernetes.io/hostname: a3}
  containers: [{name: main, image: example.com/urgent:1, resources: {requests: {cpu: 7}}}]
