"""Spreads a Service's pods over the values of one node label, such as a rack's."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first


def service_anti_affinity(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    topology = cluster.nodes.topology(state.settings.service_anti_affinity_label)
    if not state.spread_group.services:
        return np.where(topology.labelled, FULL, 0.0)
    pods = cluster.count(PodSet((state.spread_group.services[0],)))
    return fewest_first(topology.around(pods), pods.sum()) * topology.labelled
