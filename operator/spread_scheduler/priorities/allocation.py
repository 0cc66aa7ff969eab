"""Prefers nodes with much cpu and memory left, and nodes that use the two in equal parts."""

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.template import SCORED
from spread_scheduler.priorities.scores import FULL, Scores


def _share_used(subject: Subject, cluster: Cluster, resource: str, column: str) -> Numbers:
    """With the pod added, and at most 1. It is 0 on a node that has none of the resource."""
    used = cluster.load.total[column] + subject.template.load.get(column, 0)
    share: Numbers = used * cluster.nodes.unit_share(resource)
    share[share > 1] = 1
    return share


def _offered(cluster: Cluster) -> tuple[Mask, Mask]:
    return cluster.nodes.unit_share("cpu") > 0, cluster.nodes.unit_share("memory") > 0


def least_allocated(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    cpu, memory = (_share_used(subject, cluster, *each) for each in SCORED.items())
    has_cpu, has_memory = _offered(cluster)
    # The mean is over the resources that the node has.
    used: Numbers = cpu + memory
    scores = FULL - FULL / 2 * used
    if len(unusual := np.flatnonzero(fits & ~(has_cpu & has_memory))):
        scores[unusual] = FULL * (1 - used[unusual]) * (has_cpu | has_memory)[unusual]
    return scores


def balanced_allocation(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    if not subject.template.requests.keys() & SCORED.keys():
        return 0.0
    cpu, memory = (_share_used(subject, cluster, resource, resource) for resource in SCORED)
    has_cpu, has_memory = _offered(cluster)
    gap: Numbers = np.abs(cpu - memory)
    gap[~(has_cpu & has_memory)] = 0
    return FULL - FULL / 2 * gap
