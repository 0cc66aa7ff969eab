"""A node that is starting or leaving keeps its zone in the count. A dedicated one does not."""

import pytest

from tests.objects import node, pod, replica_set, taint
from tests.situations import cluster_of, fitting, notices

PASSING = [
    "node.kubernetes.io/not-ready",
    "readiness.k8s.io/network-not-ready",
    "startup-taint.cluster-autoscaler.kubernetes.io/gpu-driver",
    "status-taint.cluster-autoscaler.kubernetes.io/maintenance",
    "ignore-taint.cluster-autoscaler.kubernetes.io/cilium-agent-not-ready",
    "cloud.google.com/impending-node-termination",
]
LASTING = [
    "dedicated",
    "node.kubernetes.io/not-ready-for-tenants",
    "readiness.k8s.io.example.com/team",
    "example.com/readiness.k8s.io",
    "cloud.google.com/gke-spot",
]


@pytest.mark.parametrize("key", PASSING + LASTING)
def test_only_a_passing_taint_leaves_its_zone_short(key):
    owner = replica_set("web")
    first, second = pod("first", owner=owner, on="a1"), pod("second", owner=owner)
    cluster = cluster_of(node("a1", "a"), node("b1", "b", taints=[taint(key)]), owner, first)

    assert fitting(second, cluster) == ["a1"]
    assert ("UnevenSpread" in notices(second, cluster)) == (key in PASSING)
    assert cluster.nodes.in_transition[cluster.nodes.row_of["b1"]] == (key in PASSING)
