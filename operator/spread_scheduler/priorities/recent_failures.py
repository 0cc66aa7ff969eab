"""Prefers the nodes that have not just failed the pod's workload."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores


def recent_failures(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """Only three scores: a finer order would draw a whole workload onto one node."""
    if state.avoided is None:
        return FULL
    scores = np.where(state.avoided, 0.0, FULL)
    for name, has_lapsed in cluster.failures.avoided(state.pod).items():
        if has_lapsed and name in cluster.nodes.by_name:
            scores[cluster.nodes.row_of[name]] = FULL / 2
    return scores
