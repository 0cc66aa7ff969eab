# Pods as operators make them, on the nodes of ../cluster.
apiVersion: v1
kind: List
items:
  # Kafka has a node pool for each zone, and the annotations make the three one quorum.
  - apiVersion: v1
    kind: Pod
    metadata: &kafka
      name: kafka-a-0
      namespace: data
      labels: {strimzi.io/cluster: kafka}
      annotations: {spread-scheduler/group-by: strimzi.io/cluster, spread-scheduler/quorum: majority}
      ownerReferences: [{kind: StrimziPodSet, name: kafka-a, controller: true}]
    spec: &kafka-spec
      nodeName: a3
      containers: [{name: kafka, image: example.com/kafka:1}]
  - apiVersion: v1
    kind: Pod
    metadata:
      <<: *kafka
      name: kafka-b-1
      ownerReferences: [{kind: StrimziPodSet, name: kafka-b, controller: true}]
    spec: {<<: *kafka-spec, nodeName: b2}
  - apiVersion: v1
    kind: Pod
    metadata:
      <<: *kafka
      name: kafka-c-2
      ownerReferences: [{kind: StrimziPodSet, name: kafka-c, controller: true}]
    spec: {<<: *kafka-spec, nodeName: c1}

  # Two of three members share a zone.
  - apiVersion: v1
    kind: Pod
    metadata: &etcd
      name: etcd-0
      namespace: data
      labels: {app: etcd}
      annotations: {spread-scheduler/quorum: majority}
      ownerReferences: [{kind: StatefulSet, name: etcd, controller: true}]
    spec: &etcd-spec
      nodeName: b1
      schedulerName: spread-scheduler
      containers: [{name: etcd, image: example.com/etcd:1}]
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *etcd, name: etcd-1}
    spec: {<<: *etcd-spec, nodeName: b2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *etcd, name: etcd-2}
    spec: {<<: *etcd-spec, nodeName: a2}

  # Both instances do.
  - apiVersion: v1
    kind: Pod
    metadata: &orders
      name: orders-1
      namespace: data
      labels: {cnpg.io/cluster: orders}
      ownerReferences: [{kind: Cluster, name: orders, controller: true}]
    spec: &orders-spec
      nodeName: a1
      containers: [{name: postgres, image: example.com/postgres:1}]
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *orders, name: orders-2}
    spec: {<<: *orders-spec, nodeName: a2}
