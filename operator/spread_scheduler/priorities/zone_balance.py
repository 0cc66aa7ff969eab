"""Prefers the zones that hold the fewest of the pod's siblings, or of its wider group."""

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first


def lowest_zones(by_zone: Numbers, cluster: Cluster) -> Scores:
    """Each node scores by its zone's figure: the lower, the better."""
    return fewest_first(by_zone, by_zone.max()).take(cluster.nodes.zones.domains)


def zone_balance(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    by_zone = state.siblings_by_zone
    return FULL if by_zone is None else lowest_zones(by_zone, cluster)


def group_balance(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    group = state.group
    return FULL if group is None else lowest_zones(cluster.nodes.zones.totals(group), cluster)
