"""Refuses nodes that are not near the pods that the required affinity terms select."""

from collections.abc import Iterator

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
    near = labelled = cluster.nodes.present
    any_near = False
    for key in dict.fromkeys(term.topology_key for term in terms):
        topology = cluster.nodes.topology(key)
        around = topology.around(wanted) > 0
        near, labelled = near & around, labelled & topology.labelled
        any_near = any_near or bool(around.any())
    first_of_its_group = not any_near and all(state.selected_by(term.pods) for term in terms)
    admitted = labelled if first_of_its_group else near
    yield Refusal("node(s) didn't match pod affinity rules", ~admitted)


def wanted_pods(state: CycleState, cluster: Cluster) -> Iterator[str]:
    return (pod.uid for pod in cluster.counts.members(_wanted(state)))


NEAR_WANTED_PODS = Predicate(
    "PodAffinity",
    near_wanted_pods,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE | ClusterEvent.ARRIVAL,
    applies_to=lambda pod: pod.template.affinity,
    depends_on=wanted_pods,
    minds_nominated=lambda state, cluster: cluster.nominated.members(_wanted(state), state.pod),
)
