"""The labels in which controllers name the revision that a pod belongs to."""

TEMPLATE_HASH = "pod-template-hash"  # Deployments
REVISION_HASH = "controller-revision-hash"  # StatefulSets
