# What the workloads of ../cluster might ask for.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  minAvailable: 5
  selector:
    matchLabels: {app: web}
---
apiVersion: v1
kind: Service
metadata: {name: web-local, namespace: shop}
spec:
  selector: {app: web}
  trafficDistribution: PreferClose
  ports: [{port: 80}]
