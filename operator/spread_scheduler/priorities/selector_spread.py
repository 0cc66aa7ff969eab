"""Prefers nodes with few of the pod's siblings on them and, twice as much, in their zone."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first


def selector_spread(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    on_node, by_zone = state.siblings, state.siblings_by_zone
    if on_node is None or by_zone is None:
        return FULL
    zones = cluster.nodes.zones
    node_room = fewest_first(on_node, on_node.max())
    zone_room = fewest_first(by_zone, by_zone[1:].max(initial=0)).take(zones.domains)
    return np.where(zones.labelled, (node_room + 2 * zone_room) / 3, node_room)
