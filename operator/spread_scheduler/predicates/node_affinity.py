"""Refuses nodes that the pod's nodeSelector or required node affinity does not admit."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import (
    Predicate,
    Refusal,
    Refusals,
    Unplaceable,
)
from spread_scheduler.model.selectors import NODE_NAME, Requirement


def named_nodes(state: CycleState, cluster: Cluster) -> Refusals:
    """When every term names its nodes, kube-scheduler gives the others a reason of their own."""
    names_by_term = [
        [r.values for r in term if r.key == NODE_NAME and r.operator == "In"]
        for term in state.template.node_affinity or ()
    ]
    if not names_by_term or not all(names_by_term):
        return
    names = frozenset(name for each in names_by_term for name in frozenset.intersection(*each))
    if not names:
        raise Unplaceable("pod affinity terms conflict")
    named = cluster.nodes.matching(((Requirement(NODE_NAME, "In", names),),))
    yield Refusal("node(s) didn't satisfy plugin(s) [NodeAffinity]", ~named)


def node_affinity(state: CycleState, cluster: Cluster) -> Refusals:
    admitted = cluster.nodes.matching(state.template.node_affinity)
    yield Refusal("node(s) didn't match Pod's node affinity/selector", ~admitted)


NAMED_NODES = Predicate(
    "NamedNodes",
    named_nodes,
    wakes_on=ClusterEvent.NODES,
    applies_to=lambda pod: pod.template.node_affinity,
)


NODE_AFFINITY = Predicate(
    "NodeAffinity",
    node_affinity,
    wakes_on=ClusterEvent.NODES,
    applies_to=lambda pod: pod.template.node_affinity is not None,
)
