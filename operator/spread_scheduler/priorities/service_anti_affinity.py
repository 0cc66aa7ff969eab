"""Spreads a Service's pods over the values of one node label, such as a rack's."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.subject import Subject
from spread_scheduler.priorities.scores import FULL, Scores, room


def service_anti_affinity(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    topology = cluster.nodes.topology(subject.settings.service_anti_affinity_label)
    if not subject.services:
        return np.where(topology.labelled, FULL, 0.0)
    pods = cluster.count(PodSet((subject.services[0],)))
    return room(topology.around(pods), pods.sum()) * topology.labelled
