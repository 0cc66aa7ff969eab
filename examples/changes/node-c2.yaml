# A second node for zone c.
apiVersion: v1
kind: Node
metadata:
  name: c2
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: c2, topology.kubernetes.io/zone: zone-c}
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
