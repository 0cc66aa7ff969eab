"""What a taint means for a pod, and whether it is there to stay."""

from spread_scheduler.model import api
from spread_scheduler.model.node import Node, tolerated

_FILTERING = ("NoSchedule", "NoExecute")
# Kubernetes and the autoscalers put these on a node until it has started.
_STARTING = {
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "karpenter.sh/unregistered",
}
_STARTING_PREFIXES = (
    "readiness.k8s.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
)
# The autoscalers do not cordon a node before they drain it, but give it one of these.
_DRAINING = {"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}
# A node that is in trouble or leaving has one of these.
_TROUBLED = {
    *_DRAINING,
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/shutdown",
    "cloud.google.com/impending-node-termination",
}
_TROUBLED_PREFIX = "status-taint.cluster-autoscaler.kubernetes.io/"
# The cluster autoscaler's soft taint on a node that it finds underused.
UNNEEDED = "DeletionCandidateOfClusterAutoscaler"


def is_starting(taint: api.Taint) -> bool:
    return taint.key in _STARTING or taint.key.startswith(_STARTING_PREFIXES)


def is_passing(taint: api.Taint) -> bool:
    return is_starting(taint) or taint.key in _TROUBLED or taint.key.startswith(_TROUBLED_PREFIX)


def is_draining(node: Node | None) -> bool:
    """Whether an eviction from it is part of a drain."""
    return node is not None and (node.cordoned or any(t.key in _DRAINING for t in node.taints))


def keeps_off(taint: api.Taint, tolerations: tuple[api.Toleration, ...]) -> bool:
    return taint.effect in _FILTERING and not tolerated(taint, tolerations)


def discourages(taint: api.Taint, tolerations: tuple[api.Toleration, ...]) -> bool:
    return taint.effect == "PreferNoSchedule" and not tolerated(taint, tolerations)
