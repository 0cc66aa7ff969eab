"""Prefers nodes with the fewest PreferNoSchedule taints that the pod does not tolerate."""

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.priorities.scores import FULL, Scores, room


def taint_toleration(subject: Subject, cluster: Cluster, fits: Mask) -> Scores:
    taints = cluster.nodes.discouraging_taints(subject.template.tolerations)
    return room(taints, taints[fits].max()) if taints.any() else FULL
