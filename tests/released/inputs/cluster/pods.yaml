# The pods of workloads.yaml, cut down to what scheduling reads, and one that fits nowhere.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: &web
      name: web-6d5f7c9b4-2xk8p
      namespace: shop
      labels: {app: web, pod-template-hash: 6d5f7c9b4}
      ownerReferences: [{kind: ReplicaSet, name: web-6d5f7c9b4, controller: true}]
    spec: &web-spec
      nodeName: a1
      containers: [{name: web, image: example.com/web:1, resources: {requests: {cpu: 250m}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-4hq7d}
    spec: {<<: *web-spec, nodeName: a1}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-5n9wz}
    spec: {<<: *web-spec, nodeName: a2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-7tcvb}
    spec: {<<: *web-spec, nodeName: a2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-8m2fj}
    spec: {<<: *web-spec, nodeName: a3}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-9rl6s}
    spec: {<<: *web-spec, nodeName: a3}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-b4zgk}
    spec: {<<: *web-spec, nodeName: b1}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-c7w5t}
    spec: {<<: *web-spec, nodeName: b2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *web, name: web-6d5f7c9b4-d2qnx}
    spec: {<<: *web-spec, nodeName: c1}
  - apiVersion: v1
    kind: Pod
    metadata: &cart
      name: cart-7b8d44f5c-f6j8m
      namespace: shop
      labels: {app: cart, pod-template-hash: 7b8d44f5c}
      ownerReferences: [{kind: ReplicaSet, name: cart-7b8d44f5c, controller: true}]
    spec: &cart-spec
      nodeName: a1
      schedulerName: spread-scheduler
      containers: [{name: cart, image: example.com/cart:1, resources: {requests: {cpu: 250m}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *cart, name: cart-7b8d44f5c-g9v4c}
    spec: {<<: *cart-spec, nodeName: a2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *cart, name: cart-7b8d44f5c-h5s2r}
    spec: {<<: *cart-spec, nodeName: b1}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *cart, name: cart-7b8d44f5c-j8d7l}
    spec: {<<: *cart-spec, nodeName: b2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *cart, name: cart-7b8d44f5c-k3p9f}
    spec: {<<: *cart-spec, nodeName: b1}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *cart, name: cart-7b8d44f5c-l6x4w}
    spec: {<<: *cart-spec, nodeName: a3}
  - apiVersion: v1
    kind: Pod
    metadata: &search
      name: search-59c6b7d88-m2t8q
      namespace: shop
      labels: {app: search, pod-template-hash: 59c6b7d88}
      ownerReferences: [{kind: ReplicaSet, name: search-59c6b7d88, controller: true}]
    spec: &search-spec
      nodeName: a1
      schedulerName: spread-scheduler
      containers: [{name: search, image: example.com/search:1, resources: {requests: {cpu: 2}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *search, name: search-59c6b7d88-n7b5z}
    spec: {<<: *search-spec, nodeName: a2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *search, name: search-59c6b7d88-p4c9h}
    spec: {<<: *search-spec, nodeName: b1}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *search, name: search-59c6b7d88-q8g6v}
    spec: {<<: *search-spec, nodeName: b2}
  - apiVersion: v1
    kind: Pod
    metadata: &db
      name: db-0
      namespace: shop
      labels: {app: db}
      ownerReferences: [{kind: StatefulSet, name: db, controller: true}]
    spec: &db-spec
      nodeName: a3
      schedulerName: spread-scheduler
      containers: [{name: db, image: example.com/db:1, resources: {requests: {cpu: 2}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *db, name: db-1}
    spec: {<<: *db-spec, nodeName: b2}
  - apiVersion: v1
    kind: Pod
    metadata: {<<: *db, name: db-2}
    spec: {<<: *db-spec, nodeName: c1}
  - apiVersion: v1
    kind: Pod
    metadata: {name: reindex, namespace: shop}
    spec:
      schedulerName: spread-scheduler
      nodeSelector: {topology.kubernetes.io/zone: zone-c}
      containers: [{name: reindex, image: example.com/search:1, resources: {requests: {cpu: 3}}}]
