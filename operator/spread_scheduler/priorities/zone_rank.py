"""Prefers the zone with the lowest free rank, so that a later scale-down stays even."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores
from spread_scheduler.priorities.zone_balance import lowest_zones


def zone_rank(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    if state.free_ranks is None:
        return FULL
    return lowest_zones(np.array(state.free_ranks, np.float64), cluster)
