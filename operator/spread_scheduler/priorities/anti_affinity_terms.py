"""Prefers nodes that break no single required anti-affinity term: all-terms is a last resort."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores


def anti_affinity_terms(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    return np.where(state.breaks_a_term, 0.0, FULL) if state.uses_all_terms else FULL
