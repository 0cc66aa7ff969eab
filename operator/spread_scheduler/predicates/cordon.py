"""Refuses cordoned nodes, unless the pod tolerates the cordon."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals
from spread_scheduler.model.api import Taint
from spread_scheduler.model.node import tolerated

_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


def not_cordoned(state: CycleState, cluster: Cluster) -> Refusals:
    if not tolerated(_CORDON, state.template.tolerations):
        yield Refusal("node(s) were unschedulable", cluster.nodes.cordoned)


NOT_CORDONED = Predicate("NodeUnschedulable", not_cordoned, wakes_on=ClusterEvent.NODES)
