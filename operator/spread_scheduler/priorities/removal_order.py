"""Prefers the domains of one level where the pod keeps every later scale-down even."""

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, lowest_first
from spread_scheduler.priorities.level_balance import lowest_domains
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.ordinals import goes_by_ordinal


def level_rank(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """For a ReplicaSet's pod. It only breaks ties, since ranks can be repaired later."""
    ranks = state.free_ranks
    if ranks is None or not ranks.by_domain:
        return FULL
    if level is state.spread_group.levels[0]:
        return lowest_domains(level, ranks.lowest_free)
    return lowest_first(ranks.misfit(level)).take(level.domains) if ranks.fills_a_gap else FULL


def level_ordinal(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """For a StatefulSet's pod, whose place in the order is fixed."""
    if not goes_by_ordinal(state.spread_group) or not (plan := state.ordinal_plan(fits)).matters:
        return FULL
    return lowest_first(plan.misfit(level)).take(level.domains)
