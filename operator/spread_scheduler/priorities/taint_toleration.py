"""Prefers nodes with the fewest PreferNoSchedule taints that the pod does not tolerate."""

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first


def taint_toleration(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    if not cluster.nodes.has_soft_taints:
        return FULL
    taints = cluster.nodes.discouraging_taints(state.template.tolerations)
    return fewest_first(taints, taints[fits].max()) if taints.any() else FULL
