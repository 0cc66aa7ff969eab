apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-30T09:14:25Z"
    labels:
      kubernetes.io/hostname: a1
      topology.kubernetes.io/zone: a
    name: a1
    resourceVersion: "198"
    uid: c588550c-23ee-4555-851e-dc05dce60180
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    capacity:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-30T09:14:25Z"
    labels:
      kubernetes.io/hostname: b1
      topology.kubernetes.io/zone: b
    name: b1
    resourceVersion: "199"
    uid: 08fd024b-5ef0-4433-b55d-707b9a5fd1ac
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    capacity:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T09:14:21Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "24"
    uid: eabee0f6-4843-4d8c-bd31-9e22c2143149
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T09:14:21Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "26"
    uid: 5ed7e66b-4b88-4e5e-80fe-19b4bc7ac306
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T09:14:21Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "14"
    uid: d88600fb-3425-46d4-b76f-af2b7c553ed4
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-30T09:14:21Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "3"
    uid: 91be3ede-3391-44b4-9a30-5f8a5e122a1c
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      spread-scheduler/anti-affinity-terms: any
      spread-scheduler/spread-selectors: none
    creationTimestamp: "2026-12-30T09:14:26Z"
    generateName: db-
    generation: 1
    labels:
      app: db
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: db-f69fc95ff
      statefulset.kubernetes.io/pod-name: db-0
    name: db-0
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: 04fba770-8c99-4d86-8be7-255e1bde7294
    resourceVersion: "283"
    uid: b2bd3567-c8b5-40fd-9a21-b7dcdb43d1ef
  spec:
    containers:
    - image: example.com/app:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: db-0
    nodeName: a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: spread-scheduler
    securityContext: {}
    subdomain: db
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:53Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:53Z"
      status: "True"
      type: PodScheduled
    phase: Running
    podIP: 198.18.0.7
    podIPs:
    - ip: 198.18.0.7
    qosClass: BestEffort
    startTime: "2026-12-30T09:14:53Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "-2"
      spread-scheduler/zone-rank: "2"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generateName: web-7fb45c7c66-
    generation: 1
    labels:
      app: web
      pod-template-hash: 7fb45c7c66
    name: web-7fb45c7c66-drs9b
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-7fb45c7c66
      uid: 34ba53c8-20fd-4ff4-9fdc-dddc276bdd0f
    resourceVersion: "245"
    uid: a1446136-4d45-47be-bb78-9582b2129d16
  spec:
    containers:
    - image: example.com/app:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: 100m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: b1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: spread-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: PodScheduled
    phase: Running
    podIP: 198.18.0.3
    podIPs:
    - ip: 198.18.0.3
    qosClass: Burstable
    startTime: "2026-12-30T09:14:26Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "-2"
      spread-scheduler/zone-rank: "2"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generateName: web-7fb45c7c66-
    generation: 1
    labels:
      app: web
      pod-template-hash: 7fb45c7c66
    name: web-7fb45c7c66-ldrgc
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-7fb45c7c66
      uid: 34ba53c8-20fd-4ff4-9fdc-dddc276bdd0f
    resourceVersion: "269"
    uid: ed94bcff-2959-4ee9-983f-f04c8558d947
  spec:
    containers:
    - image: example.com/app:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: 100m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: spread-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: PodScheduled
    phase: Running
    podIP: 198.18.0.6
    podIPs:
    - ip: 198.18.0.6
    qosClass: Burstable
    startTime: "2026-12-30T09:14:26Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "-1"
      spread-scheduler/zone-rank: "1"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generateName: web-7fb45c7c66-
    generation: 1
    labels:
      app: web
      pod-template-hash: 7fb45c7c66
    name: web-7fb45c7c66-psbgg
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-7fb45c7c66
      uid: 34ba53c8-20fd-4ff4-9fdc-dddc276bdd0f
    resourceVersion: "254"
    uid: 4dba45bd-1beb-43e5-8dcc-b1ee22a19d70
  spec:
    containers:
    - image: example.com/app:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: 100m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: spread-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: PodScheduled
    phase: Running
    podIP: 198.18.0.4
    podIPs:
    - ip: 198.18.0.4
    qosClass: Burstable
    startTime: "2026-12-30T09:14:26Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "-1"
      spread-scheduler/zone-rank: "1"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generateName: web-7fb45c7c66-
    generation: 1
    labels:
      app: web
      pod-template-hash: 7fb45c7c66
    name: web-7fb45c7c66-qhwg2
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-7fb45c7c66
      uid: 34ba53c8-20fd-4ff4-9fdc-dddc276bdd0f
    resourceVersion: "260"
    uid: 55734509-1a89-4638-9695-f69f59c5a61e
  spec:
    containers:
    - image: example.com/app:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: 100m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: b1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: spread-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: PodScheduled
    phase: Running
    podIP: 198.18.0.5
    podIPs:
    - ip: 198.18.0.5
    qosClass: Burstable
    startTime: "2026-12-30T09:14:26Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "0"
      spread-scheduler/zone-rank: "0"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generateName: web-7fb45c7c66-
    generation: 1
    labels:
      app: web
      pod-template-hash: 7fb45c7c66
    name: web-7fb45c7c66-vqxvz
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-7fb45c7c66
      uid: 34ba53c8-20fd-4ff4-9fdc-dddc276bdd0f
    resourceVersion: "244"
    uid: f0b027d2-c8c8-448d-8ab4-02f7a101ce11
  spec:
    containers:
    - image: example.com/app:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: 100m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: b1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: spread-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:26Z"
      status: "True"
      type: PodScheduled
    phase: Running
    podIP: 198.18.0.2
    podIPs:
    - ip: 198.18.0.2
    qosClass: Burstable
    startTime: "2026-12-30T09:14:26Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "0"
      spread-scheduler/zone-rank: "0"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generateName: web-7fb45c7c66-
    generation: 1
    labels:
      app: web
      pod-template-hash: 7fb45c7c66
    name: web-7fb45c7c66-x9fgf
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-7fb45c7c66
      uid: 34ba53c8-20fd-4ff4-9fdc-dddc276bdd0f
    resourceVersion: "236"
    uid: 893686dd-9b5b-4911-a208-3971b5390b8e
  spec:
    containers:
    - image: example.com/app:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: 100m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: spread-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:25Z"
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-30T09:14:25Z"
      status: "True"
      type: PodScheduled
    phase: Running
    podIP: 198.18.0.1
    podIPs:
    - ip: 198.18.0.1
    qosClass: Burstable
    startTime: "2026-12-30T09:14:25Z"
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-30T09:14:22Z"
    labels:
      component: apiserver
      provider: kubernetes
    name: kubernetes
    namespace: default
    resourceVersion: "197"
    uid: eaf4f502-929c-4639-8ecd-85dd43a274a0
  spec:
    clusterIP: 10.96.0.1
    clusterIPs:
    - 10.96.0.1
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: https
      port: 443
      protocol: TCP
      targetPort: 31997
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-30T09:14:25Z"
    name: web
    namespace: default
    resourceVersion: "200"
    uid: 77b506d0-bba6-419a-83d6-7afb4c3f605a
  spec:
    clusterIP: None
    clusterIPs:
    - None
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - port: 80
      protocol: TCP
      targetPort: 80
    selector:
      app: web
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generation: 1
    labels:
      app: web
    name: web
    namespace: default
    resourceVersion: "273"
    uid: dc945bca-772d-44ee-bdbb-551bca944c56
  spec:
    progressDeadlineSeconds: 600
    replicas: 6
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: example.com/app:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            requests:
              cpu: 100m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: spread-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 6
    conditions:
    - lastTransitionTime: "2026-12-30T09:14:26Z"
      lastUpdateTime: "2026-12-30T09:14:26Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-30T09:14:25Z"
      lastUpdateTime: "2026-12-30T09:14:26Z"
      message: ReplicaSet "web-7fb45c7c66" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 6
    replicas: 6
    updatedReplicas: 6
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "6"
      deployment.kubernetes.io/max-replicas: "8"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-30T09:14:25Z"
    generation: 1
    labels:
      app: web
      pod-template-hash: 7fb45c7c66
    name: web-7fb45c7c66
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: dc945bca-772d-44ee-bdbb-551bca944c56
    resourceVersion: "271"
    uid: 34ba53c8-20fd-4ff4-9fdc-dddc276bdd0f
  spec:
    replicas: 6
    selector:
      matchLabels:
        app: web
        pod-template-hash: 7fb45c7c66
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: 7fb45c7c66
      spec:
        containers:
        - image: example.com/app:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            requests:
              cpu: 100m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: spread-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 6
    fullyLabeledReplicas: 6
    observedGeneration: 1
    readyReplicas: 6
    replicas: 6
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    creationTimestamp: "2026-12-30T09:14:25Z"
    generation: 1
    labels:
      app: db
    name: db
    namespace: default
    resourceVersion: "284"
    uid: 04fba770-8c99-4d86-8be7-255e1bde7294
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: OrderedReady
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: db
    serviceName: db
    template:
      metadata:
        annotations:
          spread-scheduler/anti-affinity-terms: any
          spread-scheduler/spread-selectors: none
        labels:
          app: db
      spec:
        containers:
        - image: example.com/app:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: spread-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        volumes:
        - name: data
          persistentVolumeClaim:
            claimName: data
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
  status:
    availableReplicas: 1
    collisionCount: 0
    currentReplicas: 1
    currentRevision: db-f69fc95ff
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updateRevision: db-f69fc95ff
    updatedReplicas: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-30T09:14:25Z"
    generation: 1
    name: web
    namespace: default
    resourceVersion: "272"
    uid: d20c01e1-5828-4cf4-a685-7d4add269fdf
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app: web
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T09:14:26Z"
      message: ""
      observedGeneration: 1
      reason: SufficientPods
      status: "True"
      type: DisruptionAllowed
    currentHealthy: 6
    desiredHealthy: 5
    disruptionsAllowed: 1
    expectedPods: 6
    observedGeneration: 1
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    creationTimestamp: "2026-12-30T09:14:25Z"
    name: data
    namespace: default
    resourceVersion: "281"
    uid: 8b6c83b9-b830-486e-b862-839b3f39a675
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: ""
    volumeMode: Filesystem
    volumeName: data
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations:
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-30T09:14:25Z"
    name: data
    resourceVersion: "276"
    uid: 64f95632-ab47-4543-8e61-6d96c7f43f26
  spec:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    claimRef:
      apiVersion: v1
      kind: PersistentVolumeClaim
      name: data
      namespace: default
      resourceVersion: "217"
      uid: 8b6c83b9-b830-486e-b862-839b3f39a675
    csi:
      driver: csi.example.com
      volumeHandle: data
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - a
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    lastPhaseTransitionTime: "2026-12-30T09:14:38Z"
    phase: Bound
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    creationTimestamp: "2026-12-30T09:14:25Z"
    name: disk
    resourceVersion: "206"
    uid: 9feba391-0e01-49bf-93e4-c5b240642cb0
  provisioner: csi.example.com
  reclaimPolicy: Delete
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must run in the cluster, but can
    be moved to another node if necessary.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-30T09:14:22Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "64"
    uid: f3e8d4b4-82f7-4676-8ce0-ed4654718920
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must not be moved from their current
    node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-30T09:14:22Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "63"
    uid: 38aad9c9-6938-4b55-a61f-df5a5afc7218
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
kind: List
metadata:
  resourceVersion: ""
