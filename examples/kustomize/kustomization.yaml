# Hands every Deployment and StatefulSet to spread-scheduler, whichever scheduler it named before.
# Copy this folder beside your kustomization.yaml, and list it there under `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      group: apps
      kind: Deployment|StatefulSet
      # The scheduler cannot place its own pods.
      labelSelector: app.kubernetes.io/name!=spread-scheduler
    patch: |
      - op: add
        path: /spec/template/spec/schedulerName
        value: spread-scheduler
