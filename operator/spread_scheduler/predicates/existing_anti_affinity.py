"""Refuses nodes by the required anti-affinity of running pods, whose terms count one by one."""

from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def not_repelled(state: CycleState, cluster: Cluster) -> Refusals:
    near = [
        cluster.nodes.topology(term.topology_key).around_rows(holders.values()) > 0
        for term, holders in cluster.anti_affinity_terms.selecting(state.pod.label_set)
    ]
    if near:
        reason = "node(s) didn't satisfy existing pods anti-affinity rules"
        yield Refusal(reason, np.logical_or.reduce(near), True)


def repelling_pods(state: CycleState, cluster: Cluster) -> Iterator[str]:
    for _, holders in cluster.anti_affinity_terms.selecting(state.pod.label_set):
        yield from holders


NOT_REPELLED = Predicate(
    "ExistingPodsAntiAffinity",
    not_repelled,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE,
    depends_on=repelling_pods,
    minds_nominated=lambda nominated: nominated.template.anti_affinity,
    advice="Add a node there",
)
