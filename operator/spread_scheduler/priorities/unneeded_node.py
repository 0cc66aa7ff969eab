"""Prefers nodes that the cluster autoscaler has not marked as unneeded, so that those can go."""

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first


def unneeded_node(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    if not cluster.nodes.has_soft_taints:
        return FULL
    marked = cluster.nodes.unneeded(state.template.tolerations)
    return fewest_first(marked, marked.max()) if marked.any() else FULL
