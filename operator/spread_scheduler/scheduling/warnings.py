"""What a pod's owner should hear about a decision, with advice where there is one."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.priority import Priority
from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS, SHARES, SPREAD_OVER
from spread_scheduler.priorities.preferences import PREFERENCES
from spread_scheduler.scheduling.filtering import FilterResult, listed
from spread_scheduler.scheduling.scoring import Narrowing
from spread_scheduler.scheduling.supply import advice_on_autoscalers
from spread_scheduler.scheduling.waiting import will_catch_up
from spread_scheduler.spread.levels import Level

ANTI_AFFINITY_RELAXED = "AntiAffinityRelaxed"

_DOMAINS_NAMED = 5


class PodWarning(NamedTuple):
    reason: str  # of the Warning event
    note: str


def about_annotations(state: CycleState) -> list[PodWarning]:
    found = [PodWarning("InvalidAnnotation", complaint) for complaint in state.complaints]
    group = state.spread_group
    own_shares = tuple(each.key for each in group.shares if group.has_own_shares)
    for annotation, named in ((SPREAD_OVER, group.annotated_keys), (SHARES, own_shares)):
        if (
            named
            and group.cluster.nodes
            and (keys := [k for k in group.unknown_keys if k in named])
        ):
            note = f"No node has the label {', '.join(keys)}, which {annotation} names."
            found.append(PodWarning("UnknownLevel", f"{note} The other levels apply."))
    return found


def about_placement(
    state: CycleState, cluster: Cluster, filtered: FilterResult, row: int, steps: list[Narrowing]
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
        by_importance = sorted(group.levels, key=lambda level: not level.shares)
        notes = (_uneven(state, level, filtered, row, steps) for level in by_importance)
        if note := next(filter(None, notes), None):
            yield PodWarning("UnevenSpread", note)


def _uneven(
    state: CycleState, level: Level, filtered: FilterResult, row: int, steps: list[Narrowing]
) -> str:
    """Why the pod leaves its domain more than one ahead of another, if it does."""
    group = state.spread_group
    counts, chosen = group.totals(level), level.domains.item(row)
    if (
        not level.divides
        or not (counts[chosen] or level.shares)
        or group.given_domain(level) == chosen
    ):
        return ""
    short = group.eligible(level).behind(chosen, counts)
    if not short.any():
        return ""

    def some(domains: Mask) -> list[int]:
        return sorted(np.flatnonzero(domains)[:_DOMAINS_NAMED].tolist(), key=level.name)

    def has(domain: int) -> str:
        return f"{level.noun} {level.name(domain)} has {counts[domain]:.0f}"

    def why(domain: int) -> str:
        reasons = listed(filtered.reasons(level.domains == domain))
        return reasons and f" that fits: {reasons}"

    parts, with_a_node = [], level.holding(filtered.fits)
    if (no_room := short & ~with_a_node).any():
        no_room &= ~will_catch_up(state, level, filtered.fits, row)
    if level in group.strict_levels:
        parts += [f"{has(domain)} and no node{why(domain)}" for domain in some(no_room)]
    if (expected := state.expected_pods(filtered.fits)) is not None:
        short &= group.eligible(level).behind(chosen, (counts + level.totals(expected)).round(6))
    if causes := _causes(level, short, steps) if (short & with_a_node).any() else []:
        parts += [has(domain) for domain in some(short & with_a_node)]
    if not parts:
        return ""
    noun = level.noun.capitalize() if level.is_zone or level.is_host else level.noun
    note = f"{noun} {level.name(chosen)} now has {counts[chosen] + 1:.0f} replicas, while "
    note += "; ".join(parts) + "."
    if causes:
        note += f" The cause is {' and '.join(each.cause for each in causes)}."
    if any(each.cause == other.cause for each in causes for other in PREFERENCES):
        note += f" To put spreading first, annotate the pod with {SPREAD_OVER}, or set spreadFirst."
    if advice := advice_on_autoscalers(group, level, no_room):
        note += f" {advice}"
    return note


def _causes(level: Level, short: Mask, steps: list[Narrowing]) -> list[Priority]:
    """What ruled out the last nodes of the short domains, unless it was another level."""
    last = (step for step in steps if not short.take(level.domains.take(step.left)).any())
    return [each for step in islice(last, 1) for each in step.priorities if each.cause]
