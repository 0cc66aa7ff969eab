"""The labels in which controllers name the revision that a pod belongs to."""

TEMPLATE_HASH = "pod-template-hash"  # Deployments
ROLLOUT_HASH = "rollouts-pod-template-hash"  # Argo Rollouts
DEPLOYMENT_CONFIG = "deploymentconfig"  # OpenShift; the name that its revisions share
REVISION_HASH = "controller-revision-hash"  # StatefulSets
