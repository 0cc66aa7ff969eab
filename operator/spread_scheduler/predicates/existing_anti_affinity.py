"""Refuses nodes by the required anti-affinity of running pods, whose terms count one by one."""

from collections.abc import Iterator

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def not_repelled(state: CycleState, cluster: Cluster) -> Refusals:
    near = cluster.anti_affinity_terms.around(state.pod.label_set)
    reason = "node(s) didn't satisfy existing pods anti-affinity rules"
    if near is not None:
        yield Refusal(reason, near > 0, True)
    if cluster.nominated:
        yield Refusal(reason, cluster.nominated.refused_by_anti_affinity(state.pod), True)


def repelling_pods(state: CycleState, cluster: Cluster) -> Iterator[str]:
    for _, holders in cluster.anti_affinity_terms.selecting(state.pod.label_set):
        yield from holders


NOT_REPELLED = Predicate(
    "ExistingPodsAntiAffinity",
    not_repelled,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE,
    depends_on=repelling_pods,
)
