"""Keeps a preference from putting every replica on one node, whose loss would take them all."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores


def second_node(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    members = state.spread_group.per_node
    if members is None or not state.wishes.needs_a_second_node:
        return FULL
    if (plan := state.ordinal_plan(fits)) and plan.provisional is not None:
        members = members + plan.provisional
    if np.count_nonzero(members) != 1:
        return FULL
    return np.where(members + state.wishes.soft_taints > 0, 0.0, FULL)
