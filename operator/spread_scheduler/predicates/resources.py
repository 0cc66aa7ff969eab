"""Refuses nodes with too little left of a resource that the pod requests."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def shortage(resource: str) -> str:
    return "Too many pods" if resource == "pods" else f"Insufficient {resource}"


def enough_resources(state: CycleState, cluster: Cluster) -> Refusals:
    for resource, amount in state.template.requests.items():
        short = (state.free(resource) < amount) & cluster.nodes.present
        if short.any():
            too_small = (cluster.nodes.allocatable.read(resource) < amount) & (resource != "pods")
            yield Refusal(shortage(resource), short & too_small)
            yield Refusal(shortage(resource), short & ~too_small, True)


ENOUGH_RESOURCES = Predicate(
    "NodeResourcesFit",
    enough_resources,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE,
    counts_requests=True,
    advice="Add room there",
)
