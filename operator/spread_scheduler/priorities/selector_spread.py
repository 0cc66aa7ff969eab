"""Prefers nodes with few of the pod's siblings on them and, twice as much, in their zone."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first


def selector_spread(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    siblings, zones = state.spread_group.siblings, cluster.nodes.zones
    if siblings is None:
        return FULL
    on_node = cluster.count(siblings)
    by_zone = zones.totals(on_node)
    node_score = fewest_first(on_node, on_node.max())
    zone_score = fewest_first(by_zone, by_zone[1:].max(initial=0)).take(zones.domains)
    return np.where(zones.labelled, (node_score + 2 * zone_score) / 3, node_score)
