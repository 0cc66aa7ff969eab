"""Prefers the domains of one level that hold the fewest of the pod's workload, or of its group."""

from functools import reduce

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first, lowest_first
from spread_scheduler.spread.levels import Level, cells_of
from spread_scheduler.spread.order import alternatives, lowest, needs_a_pod


def lowest_domains(level: Level, by_domain: Numbers) -> Numbers:
    """Each node scores by its domain's figure: the lower, the better."""
    return fewest_first(by_domain, by_domain.max()).take(level.domains)


def level_balance(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    group = state.spread_group
    if group.members is None:
        return FULL
    counts, absent = group.totals(level), state.absent_members if group.grouped_by else None
    turns = level.turns(counts if absent is None else counts + level.totals(absent))
    if level.shares:  # their turns can be far apart
        return lowest_first([turns]).take(level.domains)
    return lowest_domains(
        level, turns if level.domains_crossed is None else _leads(level, turns, fits)
    )


def _leads(level: Level, counts: Numbers, fits: Mask) -> Numbers:
    """By domain, how far it is ahead of the emptiest one of its parent that has room.

    Where an earlier level rules out a zone's emptiest rack, another zone should take the pod.
    """
    fewest, with_room = np.full(level.parents.max() + 1, counts.max()), level.holding(fits)
    np.minimum.at(fewest, level.parents[with_room], counts[with_room])
    leads: Numbers = np.maximum(counts - fewest.take(level.parents), 0)
    return leads


def level_outlook(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """Of equally full domains, prefers those that leave the other levels most even.

    On a level that cuts across others, that is the one which later pods will find hardest to
    reach. And then one that is uneven inside, as with a new node.
    """
    group = state.spread_group
    if group.per_node is None:
        return FULL
    after = group.levels.index(level) + 1
    above, figures = [each for each in group.levels[: after - 1] if each.divides], []
    if above and level.divides and not level.nested:
        counts = [group.totals(each).take(each.domains) for each in above]
        figures += alternatives(level, above, lowest(counts, fits))
    needy = needs_a_pod(level, group.levels[after:], group.totals, fits)
    if needy is not None and needy.any():
        figures.append(np.where(needy, 0.0, 1.0).take(level.domains))
    if not figures:
        return FULL
    in_one = reduce(lambda first, second: first * (second.max() + 1) + second, figures)
    return fewest_first(in_one, in_one.max())


def level_mix(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """On a level that cuts across zones, prefers the domain that is emptiest in the node's zone.

    Both levels would be even with all of zone a's pods in "rack-1" and all of b's in "rack-2".
    """
    group = state.spread_group
    if group.per_node is None:
        return FULL
    cells = cells_of(group.levels[: group.levels.index(level) + 1], cluster.nodes)
    by_cell = np.bincount(cells, group.per_node).astype(np.float64)
    return fewest_first(by_cell, by_cell.max(initial=0)).take(cells)


def group_balance(level: Level, state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    pods = state.wider_group
    return FULL if pods is None else lowest_domains(level, level.totals(pods))
