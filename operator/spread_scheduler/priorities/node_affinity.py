"""Prefers nodes that match the pod's preferred node affinity, by weight."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.priorities.scores import FULL, Scores, room


def node_affinity(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    if not subject.template.preferred_nodes:
        return 0.0
    weights = np.zeros(cluster.nodes.size)
    for weight, term in subject.template.preferred_nodes:
        weights += weight * cluster.nodes.matching((term,))
    return FULL - room(weights, weights[fits].max())
