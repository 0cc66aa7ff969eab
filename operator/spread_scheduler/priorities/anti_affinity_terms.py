"""Prefers nodes that break no single required anti-affinity term: all-terms is a last resort."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.priorities.scores import FULL, Scores


def anti_affinity_terms(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    return np.where(subject.breaks_a_term, 0.0, FULL) if subject.uses_all_terms else FULL
