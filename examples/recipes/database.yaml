apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
      annotations:
        spread-scheduler/quorum: majority
    spec:
      schedulerName: spread-scheduler
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 3
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: db}
      containers:
        - {name: db, image: example.com/db:1, resources: {requests: {cpu: 1}}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: zonal
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
