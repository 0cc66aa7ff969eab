"""Prefers nodes with few of the pod's siblings on them and, twice as much, in their zone."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.priorities.scores import FULL, Scores, room


def selector_spread(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    on_node, by_zone = subject.siblings, subject.siblings_by_zone
    if on_node is None or by_zone is None:
        return FULL
    zones = cluster.nodes.zones
    node_room = room(on_node, on_node.max())
    zone_room = room(by_zone, by_zone[1:].max(initial=0)).take(zones.domains)
    return np.where(zones.labelled, (node_room + 2 * zone_room) / 3, node_room)
