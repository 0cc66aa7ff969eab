# Parts of the objects, by kind and name, of the release `spread-scheduler` in the namespace `ops`.

# With image.repository alone.
defaults:
  ServiceAccount/spread-scheduler: {}
  ClusterRole/spread-scheduler.spread-scheduler: {}
  ClusterRoleBinding/spread-scheduler.spread-scheduler: {}
  Role/spread-scheduler: {}
  RoleBinding/spread-scheduler: {}
  PodDisruptionBudget/spread-scheduler: {}
  PriorityClass/spread-scheduler.spread-scheduler: {value: 1000000000}
  ConfigMap/spread-scheduler:
    data:
      config.yaml:
        schedulerName: spread-scheduler
        antiAffinityTerms: all
        spreadSelectors: all
        serviceAntiAffinityLabel: ""
        evenScaleDown: true
        preemption: true
        weights: {}
  Deployment/spread-scheduler:
    metadata: {namespace: ops}
    spec:
      replicas: 2
      template:
        spec:
          priorityClassName: spread-scheduler.spread-scheduler
          nodeSelector: {kubernetes.io/os: linux}
          containers:
            - name: scheduler
              imagePullPolicy: IfNotPresent
              ports: [{name: http, containerPort: 10251}, ...]
              resources: {requests: {cpu: <string>, memory: <string>}}

# With each format's values.yaml.
format1:
  ClusterRole/spread-scheduler.even: {}
  Role/spread-scheduler:
    rules: [{resources: [leases], resourceNames: [even, ...]}, ...]
  Deployment/spread-scheduler:
    spec:
      replicas: 3
      template:
        metadata:
          labels: {team: platform}
          annotations: {example.com/owner: platform, checksum/config: <string>}
        spec:
          imagePullSecrets: [{name: registry-login}]
          priorityClassName: system-cluster-critical
          nodeSelector: {kubernetes.io/os: linux, pool: system}
          tolerations:
            - {key: pool, operator: Equal, value: system, effect: NoExecute, tolerationSeconds: 30}
            - ...
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
            podAffinity: {}
            podAntiAffinity: {}
          containers:
            - image: registry.example.com/platform/scheduler@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
              imagePullPolicy: Always
              resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 2Gi}}
  MutatingAdmissionPolicy/spread-scheduler.even:
    spec:
      matchConstraints:
        namespaceSelector: {matchLabels: {spread-scheduler/scheduler-name: even}}
  MutatingAdmissionPolicyBinding/spread-scheduler.even: {}
  Service/spread-scheduler:
    spec: {ports: [{name: http, port: 80}, ...]}
  ServiceMonitor/spread-scheduler:
    metadata: {labels: {prometheus: main}}
    spec: {endpoints: [{path: /metrics}]}
  ConfigMap/spread-scheduler-dashboard:
    metadata: {labels: {grafana: main, grafana_dashboard: "1"}}
    data: {spread-scheduler.even.json: <string>}
  PrometheusRule/spread-scheduler:
    metadata: {labels: {rules: main}}
    spec:
      groups:
        - rules:
            - {alert: SpreadSchedulerNoLeader, labels: {severity: critical}}
            - {alert: SpreadSchedulerCacheStale, labels: {severity: critical}}
            - {alert: SpreadSchedulerRequestsRefused, labels: {severity: warning}}
            - {alert: SpreadSchedulerAttemptsFailing, labels: {severity: warning}}
            - {alert: SpreadSchedulerPodsUnschedulable, labels: {severity: warning}}
            - {alert: SpreadSchedulerWorkloadsUneven, labels: {severity: info}}
            - ...
        - ...

format2:
  Deployment/spread:
    metadata: {labels: {cost-centre: infra}}
    spec:
      replicas: 3
      template:
        metadata:
          labels: {team: platform}
          annotations: {example.com/owner: platform, checksum/config: <string>}
        spec:
          serviceAccountName: spreading
          securityContext: {fsGroup: 2000}
          imagePullSecrets: [{name: registry-login}]
          priorityClassName: system-cluster-critical
          nodeSelector: {kubernetes.io/os: linux, pool: system}
          tolerations:
            - {key: pool, operator: Equal, value: system, effect: NoExecute, tolerationSeconds: 30}
            - ...
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
            podAffinity: {}
            podAntiAffinity: {}
          containers:
            - image: registry.example.com/platform/scheduler@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
              imagePullPolicy: Always
              resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 2Gi}}
              args: [--log-level=debug, ...]
              env: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}, ...]
              securityContext: {runAsUser: 2001}
  ClusterRole/spread-scheduler.even: {}
  ClusterRole/spread-scheduler.even.rebalancing: {}
  ServiceAccount/spreading: {metadata: {annotations: {example.com/role: scheduler}}}
  PodDisruptionBudget/spread: {spec: {minAvailable: 2}}
  NetworkPolicy/spread:
    spec:
      egress: [{ports: [{port: 8443}], to: [{ipBlock: {cidr: 192.0.2.1/32}}]}, ...]
      ingress: [{from: [{namespaceSelector: {matchLabels: {team: monitoring}}}]}, ...]
  MutatingWebhookConfiguration/spread-scheduler.even:
    webhooks:
      - {timeoutSeconds: 7, namespaceSelector: {matchLabels: {spread-scheduler/scheduler-name: even}}}
      - ...
  Certificate/spread-webhook: {spec: {issuerRef: {kind: ClusterIssuer, name: internal}}}
  ServiceMonitor/spread:
    metadata: {labels: {prometheus: main}}
    spec: {endpoints: [{interval: 45s}]}
  ConfigMap/spread-dashboard: {metadata: {labels: {grafana: main}}}
  PrometheusRule/spread: {metadata: {labels: {rules: main}}}
