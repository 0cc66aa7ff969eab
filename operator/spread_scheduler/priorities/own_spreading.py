"""Prefers the domains that one of the pod's own wishes to be spread finds emptiest."""

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import Scores, fewest_first


def own_spreading(number: int, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    wish, expected = state.wishes.spreading[number], state.expected_pods(fits)
    crowding = wish.crowding(wish.pods, expected)
    if wish.last_resorts is None:
        return fewest_first(crowding, crowding.max()).take(wish.level.domains)
    return fewest_first(crowding, crowding.max() + 1).take(wish.level.domains) * ~wish.last_resorts
