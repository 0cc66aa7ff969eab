"""The order in which the priorities count for a pod.

Within a tier the weighted scores add up, and the next tier only breaks ties. In one big sum,
resource scores would outvote spreading.
"""

from collections.abc import Callable, Hashable
from functools import partial
from operator import attrgetter

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.priority import Priority, Tiers
from spread_scheduler.framework.scores import Scores
from spread_scheduler.model.settings import Settings
from spread_scheduler.priorities.allocation import (
    balanced_allocation,
    least_allocated,
    most_allocated,
)
from spread_scheduler.priorities.anti_affinity_terms import anti_affinity_terms
from spread_scheduler.priorities.image_locality import image_locality
from spread_scheduler.priorities.level_balance import (
    group_balance,
    level_balance,
    level_choice,
    level_label,
    level_mend,
    level_mix,
)
from spread_scheduler.priorities.node_affinity import node_affinity
from spread_scheduler.priorities.pod_affinity import (
    existing_pod_affinity,
    inter_pod_affinity,
    self_anti_affinity,
)
from spread_scheduler.priorities.recent_failures import recent_failures
from spread_scheduler.priorities.removal_order import level_ordinal, level_rank
from spread_scheduler.priorities.selector_spread import selector_spread
from spread_scheduler.priorities.service_anti_affinity import service_anti_affinity
from spread_scheduler.priorities.taint_toleration import taint_toleration
from spread_scheduler.priorities.topology_spread import topology_spread
from spread_scheduler.priorities.unneeded_node import unneeded_node
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level

LevelScores = Callable[[Level, CycleState, Cluster, Mask], Scores]

# What comes before everything else, spreading included.
_FIRST: Tiers = [
    [Priority("AntiAffinityTerms", anti_affinity_terms)],
    [Priority("RecentFailures", recent_failures)],
]
_PREFERENCES = [
    Priority("TaintToleration", taint_toleration, 3),
    Priority("NodeAffinity", node_affinity, 2),
    Priority("InterPodAffinity", inter_pod_affinity, 2),
]
# The pod's own wishes to be spread, as written: they count other revisions and workloads too.
_OWN_SPREADING = [
    Priority("PodTopologySpread", topology_spread, 2),
    Priority("SelfAntiAffinity", self_anti_affinity, 2),
]
_UNNEEDED = Priority("UnneededNode", unneeded_node)
_PACKING = Priority("MostAllocated", most_allocated)
_SERVICE_ANTI_AFFINITY = Priority("ServiceAntiAffinity", service_anti_affinity)
# Last, so that a neighbour cannot pull a whole service onto its node.
_LAST = [
    Priority("ExistingPodAffinity", existing_pod_affinity, 2),
    Priority("LeastAllocated", least_allocated),
    Priority("BalancedAllocation", balanced_allocation),
    Priority("ImageLocality", image_locality),
]


def tiers_key(group: SpreadGroup) -> Hashable:
    """Under the same settings, groups with equal keys have the same tiers."""
    constrained = bool(group.pod.template.soft_spread)
    return group.levels, group.spreads_first, group.owner_kind == "StatefulSet", constrained


def tiers_for(group: SpreadGroup) -> Tiers:
    """The priorities that are on for the group's pod, with the weights of the settings."""
    return _weighted(_tiers(group), group.settings)


def _tiers(group: SpreadGroup) -> Tiers:
    settings = group.settings
    levels = [level for level in group.levels if level.divides or level.is_zone]
    hosts = [level for level in levels[-1:] if level.is_host]
    crossing = [level for level in levels if level.divides and not level.nested]
    balanced = [level for level in levels if _is_balanced(level, settings)]
    evenness = [
        *(tier for level in levels if level not in hosts for tier in _of_level(level, group)),
        [_UNNEEDED],
        *(tier for level in hosts for tier in _of_level(level, group)),
        _OWN_SPREADING,
    ]
    by_label = [_SERVICE_ANTI_AFFINITY] if settings.service_anti_affinity_label else []
    return [
        *_FIRST,
        *([*evenness, _PREFERENCES] if group.spreads_first else [_PREFERENCES, *evenness]),
        *([_group_balance(level, level in balanced)] for level in levels),
        [_PACKING] if settings.packing else [],
        *([Priority(_name(level, "Mix"), partial(level_mix, level))] for level in crossing),
        [_selector_spread(balanced, group), *by_label],
        _LAST,
    ]


def _group_balance(level: Level, is_balanced: bool) -> Priority:
    is_redundant = attrgetter("group_is_the_members") if is_balanced else None
    return Priority(_group_name(level), partial(group_balance, level), is_redundant=is_redundant)


def _selector_spread(balanced: list[Level], group: SpreadGroup) -> Priority:
    """It scores a node by the siblings on it and in its zone, if it has one."""
    zones = [level for level in balanced if level.is_zone]
    all_in_zones = zones and not (zones[0].unlabelled & group.cluster.nodes.present).any()
    covered = all_in_zones and any(level.is_host for level in balanced)
    is_redundant = attrgetter("siblings_are_the_members") if covered else None
    return Priority("SelectorSpread", selector_spread, is_redundant=is_redundant)


def _of_level(level: Level, group: SpreadGroup) -> Tiers:
    def tier(job: str, scores: LevelScores) -> list[Priority]:
        return [Priority(_name(level, job), partial(scores, level))]

    if not _is_balanced(level, group.settings):
        return [tier("Rank", level_rank)] if group.settings.even_scale_down else []
    ordered = group.settings.even_scale_down
    by_ordinal = ordered and group.owner_kind == "StatefulSet"
    return [
        tier("Label", level_label) if group.pod.template.soft_spread and not level.is_host else [],
        tier("Ordinal", level_ordinal) if by_ordinal else [],
        tier("Balance", level_balance),
        [] if level.nested else tier("Choice", level_choice),
        [] if level is group.levels[-1] else tier("Mend", level_mend),
        tier("Rank", level_rank) if ordered else [],
    ]


def _is_balanced(level: Level, settings: Settings) -> bool:
    return not level.is_zone or settings.weights.get("ZoneBalance") != 0


def _name(level: Level, job: str) -> str:
    """ZoneBalance, HostBalance, and for any other label LevelBalance(example.com/rack)."""
    if level.is_zone or level.is_host:
        return f"{'Zone' if level.is_zone else 'Host'}{job}"
    return f"Level{job}({level.key})"


def _group_name(level: Level) -> str:
    of = "host" if level.is_host else level.key
    return "GroupBalance" if level.is_zone else f"GroupBalance({of})"


def _weighted(tiers: Tiers, settings: Settings) -> Tiers:
    weights: dict[str, float] = {str(name): weight for name, weight in settings.weights.items()}

    def weight(priority: Priority) -> float:
        return weights.get(priority.name.partition("(")[0], priority.weight)

    weighted = ([p._replace(weight=weight(p)) for p in tier if weight(p)] for tier in tiers)
    return list(filter(None, weighted))
