"""The pod's preferences, weighed among themselves as in kube-scheduler."""

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.priority import Priority, weighted
from spread_scheduler.priorities.node_affinity import node_affinity
from spread_scheduler.priorities.pod_affinity import inter_pod_affinity
from spread_scheduler.priorities.taint_toleration import taint_toleration
from spread_scheduler.priorities.topology_spread import topology_spread
from spread_scheduler.spread.group import SpreadGroup

PREFERENCES = [
    Priority(
        "TaintToleration",
        taint_toleration,
        weight=3,
        cause="a PreferNoSchedule taint that the pod does not tolerate",
    ),
    Priority("NodeAffinity", node_affinity, 2, cause="the pod's preferred node affinity"),
    Priority(
        "InterPodAffinity",
        inter_pod_affinity,
        weight=2,
        cause="the pod's preferred affinity or anti-affinity to other pods",
    ),
    Priority(
        "PodTopologySpread", topology_spread, 2, cause="the pod's spread constraint on other pods"
    ),
]


def preference(state: CycleState) -> Numbers:
    """By node, their sum, for a pod that runs: whether a node has room does not matter."""
    group = state.spread_group
    cluster, total = group.cluster, np.zeros(group.cluster.nodes.size)
    usable = cluster.nodes.matching(state.template.node_affinity)
    if usable.any() and (state.wishes.has_preferences or state.wishes.soft_taints.any()):
        for priority in weighted(PREFERENCES, state.settings):
            total += priority.weight * priority.scores(state, cluster, usable)
    return total.round(6)


def preference_of(group: SpreadGroup) -> Numbers:
    return preference(CycleState(group.pod, group.cluster, group.settings))
