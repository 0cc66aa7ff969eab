# A cluster in which every priority tells the nodes apart for the pod `new`.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: a1
      labels: {kubernetes.io/hostname: a1, topology.kubernetes.io/zone: a, rack: r1, disk: ssd}
    status:
      capacity: &capacity {cpu: 8, memory: 32Gi, pods: 110}
      images: [{names: [example.com/web:2], sizeBytes: 900000000}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: a2
      labels: {kubernetes.io/hostname: a2, topology.kubernetes.io/zone: a, rack: r2}
    spec: {taints: [{key: spot, effect: PreferNoSchedule}]}
    status: {capacity: *capacity}
  - apiVersion: v1
    kind: Node
    metadata:
      name: b1
      labels: {kubernetes.io/hostname: b1, topology.kubernetes.io/zone: b, rack: r3}
    status: {capacity: *capacity}
  - apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec: {selector: {app: web}}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web-2, uid: web-2, resourceVersion: "1", namespace: default}
    spec:
      replicas: 4
      selector: {matchLabels: &labels {app: web, revision: "2"}}
      template:
        metadata: {labels: *labels}
        spec: &spec
          schedulerName: spread-scheduler
          containers: [{name: web, image: example.com/web:2, resources: {requests: {cpu: 1, memory: 1Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: &web
      name: first
      labels: *labels
      ownerReferences: [{kind: ReplicaSet, name: web-2, uid: web-2, controller: true}]
      annotations: {spread-scheduler/zone-rank: "0", controller.kubernetes.io/pod-deletion-cost: "0"}
    spec: {<<: *spec, nodeName: a1}
  - apiVersion: v1
    kind: Pod
    metadata:
      <<: *web
      name: second
      annotations: {spread-scheduler/zone-rank: "1", controller.kubernetes.io/pod-deletion-cost: "-1"}
    spec: {<<: *spec, nodeName: a1}
  - apiVersion: v1
    kind: Pod
    metadata:
      <<: *web
      name: third
      annotations: {spread-scheduler/zone-rank: "1", controller.kubernetes.io/pod-deletion-cost: "-1"}
    spec: {<<: *spec, nodeName: b1}
  - apiVersion: v1
    kind: Pod
    metadata: {name: old, labels: {app: web, revision: "1"}}
    spec: {<<: *spec, nodeName: a2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db, labels: {app: db}}
    spec:
      <<: *spec
      nodeName: a2
      affinity:
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution: &web-on-host
            - weight: 10
              podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: new, annotations: {}}
    spec:
      <<: *spec
      topologySpreadConstraints:
        - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 10, preference: {matchExpressions: [{key: disk, operator: Exists}]}}
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              podAffinityTerm: {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: db}}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution: *web-on-host
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
