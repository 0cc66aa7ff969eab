"""Prefers nodes that match the pod's preferred node affinity, by weight."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first


def node_affinity(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    if not state.template.preferred_nodes:
        return 0.0
    weights = np.zeros(cluster.nodes.size)
    for weight, term in state.template.preferred_nodes:
        weights += weight * cluster.nodes.matching((term,))
    return FULL - fewest_first(weights, weights[fits].max())
