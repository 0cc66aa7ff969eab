"""The rules that rank nodes, one a file, in tiers.

Within a tier the weighted scores add up, and the next tier only breaks ties. In one big sum,
resource scores would outvote spreading.
"""

from collections.abc import Callable
from typing import NamedTuple

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import Scores
from spread_scheduler.model.settings import PriorityName, Settings
from spread_scheduler.priorities.allocation import balanced_allocation, least_allocated
from spread_scheduler.priorities.anti_affinity_terms import anti_affinity_terms
from spread_scheduler.priorities.image_locality import image_locality
from spread_scheduler.priorities.node_affinity import node_affinity
from spread_scheduler.priorities.pod_affinity import (
    existing_pod_affinity,
    inter_pod_affinity,
    self_anti_affinity,
)
from spread_scheduler.priorities.selector_spread import selector_spread
from spread_scheduler.priorities.service_anti_affinity import service_anti_affinity
from spread_scheduler.priorities.taint_toleration import taint_toleration
from spread_scheduler.priorities.topology_spread import topology_spread
from spread_scheduler.priorities.zone_balance import group_balance, zone_balance
from spread_scheduler.priorities.zone_rank import zone_rank


class Priority(NamedTuple):
    name: PriorityName
    scores: Callable[[CycleState, Cluster, Mask], Scores]  # the mask has the nodes that fit
    weight: float = 1


Tiers = list[list[Priority]]

TIERS: Tiers = [
    [Priority("AntiAffinityTerms", anti_affinity_terms)],
    [  # What the pod itself asks for.
        Priority("TaintToleration", taint_toleration, 3),
        Priority("NodeAffinity", node_affinity, 2),
        Priority("InterPodAffinity", inter_pod_affinity, 2),
    ],
    [Priority("ZoneBalance", zone_balance)],
    [Priority("ZoneRank", zone_rank)],
    [
        Priority("SelectorSpread", selector_spread),
        Priority("ServiceAntiAffinity", service_anti_affinity),
    ],
    [  # These ask for spreading too, but count the old revision.
        Priority("PodTopologySpread", topology_spread, 2),
        Priority("SelfAntiAffinity", self_anti_affinity, 2),
        Priority("GroupBalance", group_balance),
    ],
    [  # Last, so that a neighbour cannot pull a whole service onto its node.
        Priority("ExistingPodAffinity", existing_pod_affinity, 2),
        Priority("LeastAllocated", least_allocated),
        Priority("BalancedAllocation", balanced_allocation),
        Priority("ImageLocality", image_locality),
    ],
]


def tiers_for(settings: Settings) -> Tiers:
    """The priorities that are on, with the weights that the settings give them."""
    weights = dict(settings.weights)
    if not settings.service_anti_affinity_label:
        weights["ServiceAntiAffinity"] = 0
    if not settings.even_scale_down:
        weights["ZoneRank"] = 0
    return [
        [p._replace(weight=weight) for p in tier if (weight := weights.get(p.name, p.weight))]
        for tier in TIERS
    ]
