"""The best of the nodes that fit."""

from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.priority import Priority, Tiers
from spread_scheduler.framework.scores import FULL

EQUAL_WITHIN = 1e-9


class Narrowing(NamedTuple):
    """A tier that ruled some nodes out."""

    priorities: list[Priority]  # those of its priorities that did
    left: Rows


def is_last_resort(row: int, state: CycleState, cluster: Cluster, fits: Mask, tiers: Tiers) -> bool:
    """Whether a pod that is nominated to this node, which fits, should rather go elsewhere."""
    nodes = fits
    for priority in (each for tier in tiers for each in tier if each.outranks_nomination):
        if (sound := nodes & (priority.scores(state, cluster, fits) == FULL)).any():
            nodes = sound
    return not nodes[row]


def select_node(
    state: CycleState, cluster: Cluster, fits: Mask, tiers: Tiers
) -> tuple[int, list[Narrowing]]:
    """The row of the node to take, and how the choice was narrowed down to it."""
    rows = fits.nonzero()[0]
    steps: list[Narrowing] = []
    for tier in tiers:
        if len(rows) == 1:
            break
        parts: list[tuple[Priority, Numbers]] = []
        for priority in tier:
            if priority.is_redundant and priority.is_redundant(state):
                continue
            scores = priority.scores(state, cluster, fits)
            if isinstance(scores, np.ndarray):
                parts.append((priority, part := scores.take(rows)))
                if priority.weight != 1:
                    part *= priority.weight
        if not parts:
            continue
        first, *others = (part for _, part in parts)
        total = sum(others, first)
        ahead = total >= total[total.argmax()] - EQUAL_WITHIN  # argmax is quicker than max
        if np.count_nonzero(ahead) == len(rows):
            continue
        rows = rows.compress(ahead)
        decisive = [p for p, part in parts if not others or _favours(part, total, ahead)]
        steps.append(Narrowing(decisive, rows))
    return int(rows[cluster.nodes.name_order.take(rows).argmin()]), steps


def _favours(part: Numbers, total: Numbers, ahead: Mask) -> bool:
    """Whether the part scores some node that is ahead above some node that is not."""
    if part[total.argmax()] > part[total.argmin()] + EQUAL_WITHIN:  # the usual case, and quick
        return True
    return bool(part.compress(ahead).max() > part.compress(~ahead).min() + EQUAL_WITHIN)
