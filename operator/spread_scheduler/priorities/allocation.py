"""Prefers nodes with much cpu and memory left, and nodes that use the two in equal parts."""

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.template import SCORED
from spread_scheduler.priorities.scores import FULL, Scores


def _share_used(subject: Subject, cluster: Cluster, resource: str, column: str) -> Numbers:
    """With the pod added, and at most 1."""
    used = cluster.load.total[column] + subject.template.load.get(column, 0)
    return np.minimum(used / np.maximum(cluster.nodes.allocatable[resource], 1), 1.0)


def least_allocated(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    left, offered = np.zeros(cluster.nodes.size), np.zeros(cluster.nodes.size)
    for resource, column in SCORED.items():
        has_any = cluster.nodes.allocatable[resource] > 0
        left += (1 - _share_used(subject, cluster, resource, column)) * has_any
        offered += has_any
    return FULL * left / np.maximum(offered, 1)


def balanced_allocation(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    if not subject.template.requests.keys() & SCORED.keys():
        return 0.0
    cpu, memory = (_share_used(subject, cluster, resource, resource) for resource in SCORED)
    has_both = (cluster.nodes.allocatable["cpu"] > 0) & (cluster.nodes.allocatable["memory"] > 0)
    gap: Numbers = np.abs(cpu - memory) * has_both
    return FULL * (1 - gap / 2)
