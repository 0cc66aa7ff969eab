"""Refuses nodes that are not near the pods that the required affinity terms select."""

from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def _wanted(state: CycleState) -> PodSet:
    return PodSet(tuple(term.pods for term in state.template.affinity), with_terminating=True)


def near_wanted_pods(state: CycleState, cluster: Cluster) -> Refusals:
    terms = state.template.affinity
    wanted = cluster.count(_wanted(state))
    topologies = [cluster.nodes.topology(term.topology_key) for term in terms]
    near = [topology.around(wanted) > 0 for topology in topologies]
    first_of_its_group = not np.any(near) and all(state.selected_by(t.pods) for t in terms)
    if first_of_its_group:
        near = [topology.labelled for topology in topologies]
    yield Refusal("node(s) didn't match pod affinity rules", ~np.logical_and.reduce(near))


def wanted_pods(state: CycleState, cluster: Cluster) -> Iterator[str]:
    return (pod.uid for pod in cluster.counts.members(_wanted(state)))


NEAR_WANTED_PODS = Predicate(
    "PodAffinity",
    near_wanted_pods,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE | ClusterEvent.ARRIVAL,
    applies_to=lambda pod: pod.template.affinity,
    depends_on=wanted_pods,
)
