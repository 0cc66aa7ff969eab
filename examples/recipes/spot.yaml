apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 12
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
      annotations:
        spread-scheduler/shares: |
          karpenter.sh/capacity-type:
            on-demand: {weight: 1, min: 2}
            spot: 3
    spec:
      schedulerName: spread-scheduler
      containers:
        - {name: worker, image: example.com/worker:1, resources: {requests: {cpu: 250m}}}
