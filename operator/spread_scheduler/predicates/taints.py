"""Refuses nodes with a NoSchedule or NoExecute taint that the pod does not tolerate."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def taints_tolerated(state: CycleState, cluster: Cluster) -> Refusals:
    tainted = cluster.nodes.tainted(state.template.tolerations)
    yield Refusal("node(s) had untolerated taint(s)", tainted)


TAINTS_TOLERATED = Predicate(
    "TaintToleration",
    taints_tolerated,
    wakes_on=ClusterEvent.NODES,
)
