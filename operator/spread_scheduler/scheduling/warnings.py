"""What a pod's owner should hear about a decision, with advice where there is one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS, SPREAD_OVER
from spread_scheduler.scheduling.filtering import FilterResult, listed
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level

ANTI_AFFINITY_RELAXED = "AntiAffinityRelaxed"

_DOMAINS_NAMED = 5
_PREFERENCES = {
    "TaintToleration": "a PreferNoSchedule taint that the pod does not tolerate",
    "NodeAffinity": "the pod's preferred node affinity",
    "InterPodAffinity": "the pod's preferred affinity or anti-affinity to other pods",
}


class PodWarning(NamedTuple):
    reason: str  # of the Warning event
    note: str


def about_annotations(state: CycleState) -> list[PodWarning]:
    found = [PodWarning("InvalidAnnotation", complaint) for complaint in state.complaints]
    group = state.spread_group
    if group.annotated_keys and group.unknown_keys and group.cluster.nodes:
        keys = ", ".join(group.unknown_keys)
        note = f"No node has the label {keys}, which {SPREAD_OVER} names. The other levels apply."
        found.append(PodWarning("UnknownLevel", note))
    return found


def about_placement(
    state: CycleState, cluster: Cluster, filtered: FilterResult, row: int, decided_by: list[str]
) -> Iterator[PodWarning]:
    if state.uses_all_terms and state.breaks_a_term[row]:
        yield PodWarning(
            ANTI_AFFINITY_RELAXED,
            f"Placed on {cluster.nodes.name(row)}, which breaks some but not all of the pod's "
            "required anti-affinity terms; kube-scheduler would have refused it. To keep such a "
            f"pod Pending instead, annotate it with {ANTI_AFFINITY_TERMS}: any",
        )
    group = state.spread_group
    if group.per_node is not None:
        notes = (_uneven(group, level, filtered, row, decided_by) for level in group.levels)
        if note := next(filter(None, notes), None):
            yield PodWarning("UnevenSpread", note)


def _uneven(
    group: SpreadGroup, level: Level, filtered: FilterResult, row: int, decided_by: list[str]
) -> str:
    """Why the pod leaves its domain more than one ahead of another, if it does."""
    counts, chosen = group.totals(level), level.domains.item(row)
    if not level.divides or not counts[chosen]:
        return ""
    short = group.eligible(level).behind(chosen, counts)
    if not short.any():
        return ""

    def some(domains: Mask) -> list[int]:
        return sorted(np.flatnonzero(domains)[:_DOMAINS_NAMED].tolist(), key=level.name)

    def has(domain: int) -> str:
        return f"{level.noun} {level.name(domain)} has {counts[domain]:.0f}"

    parts, with_a_node = [], level.holding(filtered.fits)
    if level in group.strict_levels:
        parts += [
            f"{has(domain)} and no node that fits: "
            + listed(filtered.reasons(level.domains == domain))
            for domain in some(short & ~with_a_node)
        ]
    preferences = [name for name in decided_by if name in _PREFERENCES]
    avoiding = "RecentFailures" in decided_by and (short & with_a_node).any()
    if avoiding or (preferences and not group.spreads_first):
        parts += [has(domain) for domain in some(short & with_a_node)]
    if not parts:
        return ""
    noun = level.noun.capitalize() if level.is_zone or level.is_host else level.noun
    note = f"{noun} {level.name(chosen)} now has {counts[chosen] + 1:.0f} replicas, while "
    note += "; ".join(parts) + "."
    if preferences and not group.spreads_first and (short & with_a_node).any():
        note += (
            f" The cause is {' and '.join(_PREFERENCES[name] for name in preferences)}. "
            f"To put spreading first, annotate the pod with {SPREAD_OVER}, or set spreadFirst."
        )
    if avoiding:
        note += " Nodes that have just failed a pod of this workload are being avoided."
    return note
