"""Prefers the value of its shares that the autoscaler was told to buy for the pod.

Replicas are not bound in the order in which they got their values. Were they to swap, the
autoscaler would see each on the wrong kind of node, and replace both nodes.
"""

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores
from spread_scheduler.spread.levels import Level


def given_value(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    domain = state.spread_group.given_domain(level)
    return FULL if domain is None else (level.domains == domain) * float(FULL)
