"""Prefers the zone with the lowest free rank, so that a later scale-down stays even."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.priorities.scores import FULL, Scores
from spread_scheduler.priorities.zone_balance import lowest_zones


def zone_rank(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    if subject.free_ranks is None:
        return FULL
    return lowest_zones(np.array(subject.free_ranks, np.float64), cluster)
