"""Prefers the domains of one level where the pod keeps every later scale-down even."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, lowest_first
from spread_scheduler.priorities.level_balance import lowest_domains
from spread_scheduler.spread.levels import Level


def level_rank(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """For a ReplicaSet's pod. It only breaks ties, since ranks can be repaired later."""
    order = state.removal_order
    if order is None or not order.by_domain:
        return FULL
    if level is state.spread_group.levels[0]:
        return lowest_domains(level, order.first_gaps)
    return lowest_first(order.disorder(level)).take(level.domains) if order.has_a_gap else FULL


def level_ordinal(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """For a StatefulSet's pod, whose place in the order is fixed."""
    plan = state.ordinal_plan(fits)
    return FULL if plan is None else lowest_first(plan.disorder(level)).take(level.domains)


def other_ordinals(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """Leaves a node's last room to the StatefulSet's other pods, if the plan has them there."""
    plan = state.ordinal_plan(fits)
    return FULL if plan is None or plan.reserved is None else np.where(plan.reserved, 0.0, FULL)
