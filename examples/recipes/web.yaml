apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      schedulerName: spread-scheduler
      containers:
        - {name: web, image: example.com/web:1, resources: {requests: {cpu: 250m}}}
