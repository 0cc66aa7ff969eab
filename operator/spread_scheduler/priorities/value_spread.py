"""Spreads the pods of each value that has a share, so that a minimum of 2 lies in two zones."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, lowest_first
from spread_scheduler.spread.turns import keeps_every_value_even

_WIDEST_LOOKAHEAD = 6  # domains of the other level


def value_spread(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    group = state.spread_group
    if group.per_node is None or group.within_values is None:
        return FULL
    cells, by_value, by_zone = group.within_values
    assert by_value.shares is not None
    expected = state.expected_pods(fits)
    counts = cells.totals(group.per_node if expected is None else group.per_node + expected)
    table, stuck = counts.reshape(-1, by_zone.size), np.zeros((by_value.size, by_zone.size))
    zones = np.flatnonzero(group.eligible(by_zone).by_domain)
    if len(zones) <= _WIDEST_LOOKAHEAD:
        value = int(by_value.turns(table.sum(axis=1)).argmin())
        for number, zone in enumerate(zones.tolist()):
            stuck[value, zone] = not keeps_every_value_even(
                by_value.shares, table[:, zones], value, number
            )
    return lowest_first([counts, stuck.reshape(-1)]).take(cells.domains)
