"""Refuses nodes whose kubelet does not declare a feature that the pod needs."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def features_declared(state: CycleState, cluster: Cluster) -> Refusals:
    needed = state.template.required_features
    lacking = cluster.nodes.where(("lacking", needed), lambda node: not needed <= node.features)
    yield Refusal("node(s) didn't match Pod's required features", lacking)


FEATURES_DECLARED = Predicate(
    "NodeDeclaredFeatures",
    features_declared,
    wakes_on=ClusterEvent.NODES,
    applies_to=lambda pod: pod.template.required_features,
)
