"""The one case in which a pod that has room waits: for a node that was bought for it.

An autoscaler buys a node in each zone, and they boot seconds apart. Were every pod bound to the
first, the others would be removed unused. So each node takes only its share.
"""

from bisect import bisect_left
from functools import partial

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model import taints
from spread_scheduler.priorities.value_room import unevenness_ahead
from spread_scheduler.spread.levels import Level


def awaited_node(state: CycleState, fits: Mask, row: int) -> str:
    """Where a node is on its way that the pod should wait for, in words; or else nothing."""
    group, levels = state.spread_group, _levels_to_wait_on(state)
    if levels and group.within_values and (ahead := unevenness_ahead(state, fits)) is not None:
        # Which zone suits which value shows only when there is room for them all.
        _, by_value, by_zone = group.within_values
        is_settled = not ahead[by_zone.domains[row]]
        if is_settled and by_value.domains[row] == group.given_domain(by_value):
            return ""
        coming = np.flatnonzero(_on_their_way(state, by_value)).tolist()
        return _named(by_value, coming) if coming else ""
    return next(filter(None, (_awaited(state, level, fits, row) for level in levels)), "")


def will_catch_up(state: CycleState, level: Level, fits: Mask, row: int) -> Mask:
    """By domain, those that lag only until their node has come, for which siblings are waiting."""
    if level in _levels_to_wait_on(state) and not _awaited(state, level, fits, row):
        return _on_their_way(state, level) & ~level.holding(fits)
    return np.zeros(level.size, np.bool_)


def _levels_to_wait_on(state: CycleState) -> list[Level]:
    pod, group = state.pod, state.spread_group
    was_unschedulable = pod.unscheduled is not None and pod.unscheduled.reason == "Unschedulable"
    if not (was_unschedulable and state.settings.autoscaling.wait_seconds and group.members):
        return []
    return [level for level in group.strict_levels if level.is_zone or level.shares]


def _awaited(state: CycleState, level: Level, fits: Mask, row: int) -> str:
    group = state.spread_group
    counts, chosen = group.totals(level), level.domains.item(row)
    if (given := group.given_domain(level)) is not None:  # its siblings have nodes of their own
        is_coming = not level.holding(fits)[given] and _on_their_way(state, level)[given]
        return _named(level, [given]) if is_coming else ""
    coming = group.eligible(level).behind(chosen, counts) & ~level.holding(fits)
    if coming.any():
        coming &= _on_their_way(state, level)
    if not coming.any():
        return ""
    # It may go if enough siblings are left for those domains to catch up.
    short, turn = np.flatnonzero(coming).tolist(), level.turn(chosen, int(counts[chosen]))
    left = group.number_waiting
    for domain in short:
        reachable = range(int(counts[domain]), int(counts[domain]) + left + 1)
        left -= bisect_left(reachable, turn, key=partial(level.turn, domain))
    return _named(level, short) if left < 0 else ""


def _named(level: Level, domains: list[int]) -> str:
    return f"{level.noun} {' and '.join(sorted(map(level.name, domains)))}"


def _on_their_way(state: CycleState, level: Level) -> Mask:
    """By domain. cluster-autoscaler shows nothing of a node until it registers, but it does buy
    one wherever a hard constraint asks."""
    pod, group, nodes = state.pod, state.spread_group, state.spread_group.cluster.nodes
    if level.is_zone and pod.added_constraint == "DoNotSchedule":
        return np.ones(level.size, np.bool_)
    starting = nodes.where("starting", lambda node: any(map(taints.is_starting, node.taints)))
    rows = np.flatnonzero(starting & group.eligible_nodes(level)).tolist()
    new = (row for row in rows if nodes.by_name[nodes.name(row)].created >= pod.created)
    claims = (offer for offer in nodes.offers if offer.is_coming)
    bought = [each for each in claims if len(each.values.get(level.key, ())) == 1]
    return level.holding(nodes.mask_of(new)) | group.offered(level, bought)
