"""Scores nodes by how much cpu and memory is in use, and by whether the two shares are equal."""

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores
from spread_scheduler.model.template import SCORED


def _share_used(state: CycleState, cluster: Cluster, resource: str, column: str) -> Numbers:
    """With the pod added, and at most 1. It is 0 on a node that has none of the resource."""
    used = cluster.requested.total.read(column) + state.template.scored_requests.get(column, 0)
    share: Numbers = used * cluster.nodes.unit_share(resource)
    share[share > 1] = 1
    return share


def _offered(cluster: Cluster) -> tuple[Mask, Mask]:
    return cluster.nodes.unit_share("cpu") > 0, cluster.nodes.unit_share("memory") > 0


def least_allocated(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    cpu, memory = (_share_used(state, cluster, *each) for each in SCORED.items())
    has_cpu, has_memory = _offered(cluster)
    # The mean is over the resources that the node has.
    used: Numbers = cpu + memory
    scores = FULL - FULL / 2 * used
    if len(unusual := np.flatnonzero(fits & ~(has_cpu & has_memory))):
        scores[unusual] = FULL * (1 - used[unusual]) * (has_cpu | has_memory)[unusual]
    return scores


def most_allocated(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """By what the node holds already, so that a small empty node does not count as a full one."""
    cpu, memory = (
        cluster.requested.total.read(column) * cluster.nodes.unit_share(resource)
        for resource, column in SCORED.items()
    )
    used: Numbers = np.minimum(cpu, 1) + np.minimum(memory, 1)
    return FULL / 2 * used


def balanced_allocation(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    if not state.template.requests.keys() & SCORED.keys():
        return 0.0
    cpu, memory = (_share_used(state, cluster, resource, resource) for resource in SCORED)
    has_cpu, has_memory = _offered(cluster)
    gap: Numbers = np.abs(cpu - memory)
    gap[~(has_cpu & has_memory)] = 0
    return FULL - FULL / 2 * gap
