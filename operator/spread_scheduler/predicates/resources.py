"""Refuses nodes with too little left of a resource that the pod requests."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals

MOST_NAMED = 64  # resources in a message; further ones are reported as one


def shortage(resource: str) -> str:
    return "Too many pods" if resource == "pods" else f"Insufficient {resource}"


def enough_resources(state: CycleState, cluster: Cluster) -> Refusals:
    shortages = _shortages(state, cluster)
    for resource, too_small, too_full in islice(shortages, MOST_NAMED):
        yield Refusal(shortage(resource), too_small)
        yield Refusal(shortage(resource), too_full, True)
    if rest := next(shortages, None):
        _, too_small, too_full = rest
        for _, small, full in shortages:
            too_small, too_full = too_small | small, too_full | full
            if np.count_nonzero(too_small) == len(cluster.nodes):
                break
        yield Refusal(shortage("other resources"), too_small)
        yield Refusal(shortage("other resources"), too_full, True)


def _shortages(state: CycleState, cluster: Cluster) -> Iterator[tuple[str, Mask, Mask]]:
    """Each resource that a node lacks, with the nodes that would even if empty, and the others."""
    for resource, amount in state.template.requests.items():
        short = (state.free(resource) < amount) & cluster.nodes.present
        if np.count_nonzero(short):
            too_small = (cluster.nodes.allocatable.read(resource) < amount) & (resource != "pods")
            yield resource, short & too_small, short & ~too_small


ENOUGH_RESOURCES = Predicate(
    "NodeResourcesFit",
    enough_resources,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE,
    counts_requests=True,
)
