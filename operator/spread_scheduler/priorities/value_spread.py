"""Spreads the pods of each value that has a share, so that a minimum of 2 lies in two zones."""

from itertools import islice

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.turns import Step, dead_ends, values_in_turn

_WIDEST_LOOKAHEAD = 6  # domains of the other level
_MOST_ORDINALS = 200  # from the first that is missing


def value_spread(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    group = state.spread_group
    if group.per_node is None or group.within_values is None:
        return FULL
    cells, expected = group.within_values.cells, state.expected_pods(fits)
    counts = group.totals(cells) + (0 if expected is None else cells.totals(expected))
    crowding = 2 * counts.round() + _dead_ends(group, counts, [None], 0)
    return fewest_first(crowding, crowding.max()).take(cells.domains)


def value_ordinal(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """For a StatefulSet's pod that comes out of order: prefers the zones that leave the missing
    ordinals a way to keep every size even."""
    group = state.spread_group
    if group.within_values is None or (plan := state.ordinal_plan(fits)) is None:
        return FULL
    cells, rows = group.within_values.cells, plan.rows
    first = rows.index(None)
    if not 0 <= (own := plan.place - first) < _MOST_ORDINALS:
        return FULL
    in_order = [None if row is None else cells.domains.item(row) for row in rows]
    counts = np.bincount(np.array(in_order[:first], np.intp), minlength=cells.size)
    stuck = _dead_ends(group, counts.astype(np.float64), in_order[first:][:_MOST_ORDINALS], own)
    return fewest_first(stuck, 1).take(cells.domains)


def _dead_ends(group: SpreadGroup, counts: Numbers, coming: list[int | None], own: int) -> Numbers:
    """By cell, 1 or 0. `coming` has the next pods' cells, where they have one."""
    assert group.within_values is not None
    _, by_value, by_zone = group.within_values
    assert by_value.shares is not None
    table, stuck = counts.reshape(-1, by_zone.size), np.zeros((by_value.size, by_zone.size))
    zones = np.flatnonzero(group.eligible(by_zone).by_domain).tolist()
    in_turn = values_in_turn(by_value.shares, table.sum(axis=1).round().astype(int).tolist())
    steps: list[Step] = [(value, None) for value in islice(in_turn, len(coming))]
    for place, cell in enumerate(coming):
        if cell is not None and cell % by_zone.size in zones:
            steps[place] = cell // by_zone.size, zones.index(cell % by_zone.size)
    if 0 < len(zones) <= _WIDEST_LOOKAHEAD:
        stuck[steps[own][0], zones] = dead_ends(by_value.shares, table[:, zones], steps, own)
    return stuck.reshape(-1)
