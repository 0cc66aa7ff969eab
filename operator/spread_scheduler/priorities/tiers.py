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
from spread_scheduler.framework.priority import Priority, Tiers, weighted
from spread_scheduler.framework.scores import Scores
from spread_scheduler.model.pod import SPREAD_OVER
from spread_scheduler.priorities.allocation import (
    balanced_allocation,
    least_allocated,
    most_allocated,
)
from spread_scheduler.priorities.anti_affinity_terms import anti_affinity_terms
from spread_scheduler.priorities.given_value import given_value
from spread_scheduler.priorities.image_locality import image_locality
from spread_scheduler.priorities.level_balance import (
    group_balance,
    level_balance,
    level_mix,
    level_outlook,
)
from spread_scheduler.priorities.own_spreading import own_spreading
from spread_scheduler.priorities.pod_affinity import existing_pod_affinity
from spread_scheduler.priorities.preferences import PREFERENCES
from spread_scheduler.priorities.recent_failures import recent_failures
from spread_scheduler.priorities.removal_order import level_ordinal, level_rank, other_ordinals
from spread_scheduler.priorities.second_node import second_node
from spread_scheduler.priorities.selector_spread import selector_spread
from spread_scheduler.priorities.service_anti_affinity import service_anti_affinity
from spread_scheduler.priorities.unneeded_node import unneeded_node
from spread_scheduler.priorities.value_room import value_room
from spread_scheduler.priorities.value_spread import value_ordinal, value_spread
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.ordinals import goes_by_ordinal
from spread_scheduler.spread.wishes import Source, Wishes

LevelScores = Callable[[Level, CycleState, Cluster, Mask], Scores]

# What comes before everything else, spreading included.
_FIRST: Tiers = [
    [
        Priority(
            "AntiAffinityTerms",
            anti_affinity_terms,
            cause="one of the pod's required anti-affinity terms",
            outranks_nomination=True,
        )
    ],
    [
        Priority(
            "RecentFailures",
            recent_failures,
            cause="that nodes which have just failed a pod of this workload are being avoided",
            outranks_nomination=True,
        )
    ],
]
# By the source of a wish to be spread: its priority's name and weight, and the words for it.
_OWN_SPREADING = {
    Source.ANNOTATION: ("SpreadOver", 1, f"the pod's {SPREAD_OVER} annotation"),
    Source.SOFT_CONSTRAINT: ("PodTopologySpread", 2, "the pod's spread constraint"),
    Source.ANTI_AFFINITY: ("SelfAntiAffinity", 2, "the pod's preferred anti-affinity"),
}
_OTHER_ORDINALS = Priority(
    "OtherOrdinals", other_ordinals, cause="that other ordinals will need the room that is left"
)
_SECOND_NODE = Priority("SecondNode", second_node)
_VALUE_ORDINAL = Priority("ValueOrdinal", value_ordinal)
_VALUE_SPREAD = Priority("ValueSpread", value_spread)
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


def tiers_key(wishes: Wishes) -> Hashable:
    """Under the same settings, pods with equal keys have the same tiers."""
    group = wishes.group
    return group.levels, _own(wishes), wishes.has_preferences, group.owner_kind == "StatefulSet"


def tiers_for(wishes: Wishes) -> Tiers:
    """The priorities that are on for the pod, with the weights of the settings."""
    return list(filter(None, (weighted(tier, wishes.group.settings) for tier in _tiers(wishes))))


def _own(wishes: Wishes) -> tuple[tuple[Source, Level], ...]:
    """The wishes to be spread that need tiers of their own.

    A level looks ahead, to later ordinals and to the levels that it cuts across. So where the
    levels grant those wishes anyway, and nothing would come between, it is left to them.
    """
    group, spreading = wishes.group, wishes.spreading
    if spreading and (goes_by_ordinal(group) or not all(level.nested for level in group.levels)):
        taints = wishes.soft_taints + group.cluster.nodes.unneeded(group.pod.template.tolerations)
        if not (wishes.has_preferences or taints.any()) and wishes.are_its_first_levels(spreading):
            return ()
    return tuple((wish.source, wish.level) for wish in spreading)


def _tiers(wishes: Wishes) -> Tiers:
    group, settings = wishes.group, wishes.group.settings
    levels = [each for each in group.levels if (each.divides or each.is_zone) and not each.shares]
    hosts = [level for level in levels[-1:] if level.is_host]
    crossing = [level for level in levels if level.divides and not level.nested]
    balanced = [level for level in levels if weighted(_tier(level, "Balance"), settings)]

    def of_level(level: Level) -> Tiers:
        if not (group.within_values and group.within_values.by_zone is level):
            return _of_level(level, group, level in balanced, [])
        first = [_VALUE_ORDINAL] if _goes_by_ordinal(group) else []
        room = Priority("ValueRoom", value_room, is_redundant=_was_not_gated)
        return [[room], first, *_of_level(level, group, level in balanced, [[_VALUE_SPREAD]])]

    def of_wish(number: int, source: Source, level: Level) -> Tiers:
        if level.shares:
            return _of_shares(level, group)
        return [[_own_spreading(number, source, level)]]

    from_settings = [] if group.has_own_shares else [each for each in group.levels if each.shares]

    evenness = [
        *(tier for level in from_settings for tier in _of_shares(level, group)),
        *(tier for level in levels if level not in hosts for tier in of_level(level)),
        [_UNNEEDED],
        *(tier for level in hosts for tier in of_level(level)),
    ]
    preferences = [[_SECOND_NODE] if wishes.has_preferences else [], PREFERENCES]
    by_label = [_SERVICE_ANTI_AFFINITY] if settings.service_anti_affinity_label else []
    return [
        *_FIRST,
        [_OTHER_ORDINALS] if _goes_by_ordinal(group) else [],
        *(tier for number, wish in enumerate(_own(wishes)) for tier in of_wish(number, *wish)),
        *(evenness + preferences if settings.spread_first else preferences + evenness),
        *([_group_balance(level, level in balanced)] for level in levels),
        [_PACKING] if settings.packing else [],
        *(_tier(level, "Mix") for level in crossing),
        [_selector_spread(balanced, group), *by_label],
        _LAST,
    ]


def _own_spreading(number: int, source: Source, level: Level) -> Priority:
    name, weight, words = _OWN_SPREADING[source]
    scores, of = partial(own_spreading, number), _short_key(level)
    return Priority(f"{name}({of})", scores, weight, cause=f"{words} by {of}")


def _group_balance(level: Level, is_balanced: bool) -> Priority:
    name = "GroupBalance" if level.is_zone else f"GroupBalance({_short_key(level)})"
    is_redundant = attrgetter("group_is_the_members") if is_balanced else None
    return Priority(name, partial(group_balance, level), is_redundant=is_redundant)


def _selector_spread(balanced: list[Level], group: SpreadGroup) -> Priority:
    """It scores a node by the siblings on it and in its zone, if it has one."""
    zones = [level for level in balanced if level.is_zone]
    all_in_zones = zones and not (zones[0].unlabelled & group.cluster.nodes.present).any()
    covered = all_in_zones and any(level.is_host for level in balanced)
    is_redundant = attrgetter("siblings_are_the_members") if covered else None
    return Priority("SelectorSpread", selector_spread, is_redundant=is_redundant)


def _goes_by_ordinal(group: SpreadGroup) -> bool:
    return group.settings.even_scale_down and group.owner_kind == "StatefulSet"


def _of_shares(level: Level, group: SpreadGroup) -> Tiers:
    jobs = {"Shares": level_balance}
    if _goes_by_ordinal(group):
        jobs = {"SharesOrdinal": level_ordinal} | jobs
    key, cause = _short_key(level), f"the shares of {level.key}"
    given = Priority(f"GivenValue({key})", partial(given_value, level), is_redundant=_was_not_gated)
    return [
        [given],
        *(
            [Priority(f"{name}({key})", partial(job, level), cause=cause)]
            for name, job in jobs.items()
        ),
    ]


def _was_not_gated(state: CycleState) -> bool:
    return not state.pod.added_preference


def _of_level(level: Level, group: SpreadGroup, is_balanced: bool, then: Tiers) -> Tiers:
    """`then` comes right after its counts."""
    looks_ahead = is_balanced and not (level.nested and level is group.levels[-1])
    return [
        _tier(level, "Ordinal") if is_balanced and _goes_by_ordinal(group) else [],
        _tier(level, "Balance") if is_balanced else [],
        *then,
        _tier(level, "Outlook") if looks_ahead else [],
        _tier(level, "Rank") if group.settings.even_scale_down else [],
    ]


_JOBS: dict[str, LevelScores] = {
    "Ordinal": level_ordinal,
    "Balance": level_balance,
    "Outlook": level_outlook,
    "Rank": level_rank,
    "Mix": level_mix,
}


def _tier(level: Level, job: str) -> list[Priority]:
    """Named ZoneBalance, HostBalance, and for any other label LevelBalance(example.com/rack)."""
    known = level.is_zone or level.is_host
    name = f"{_short_key(level).capitalize()}{job}" if known else f"Level{job}({level.key})"
    return [Priority(name, partial(_JOBS[job], level))]


def _short_key(level: Level) -> str:
    return "zone" if level.is_zone else "host" if level.is_host else level.key
