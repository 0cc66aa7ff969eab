"""The best of the nodes that fit."""

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.priority import Tiers

EQUAL_WITHIN = 1e-9


def select_node(
    state: CycleState, cluster: Cluster, fits: Mask, tiers: Tiers
) -> tuple[int, list[str]]:
    """The row of the node to take, and the priorities that narrowed the choice, in order."""
    rows = np.flatnonzero(fits)
    decided_by: list[str] = []
    for tier in tiers:
        if len(rows) == 1:
            break
        parts: dict[str, Numbers] = {}
        for priority in tier:
            if priority.is_redundant and priority.is_redundant(state):
                continue
            scores = priority.scores(state, cluster, fits)
            if isinstance(scores, np.ndarray):
                part = parts[priority.name] = scores.take(rows)
                if priority.weight != 1:
                    part *= priority.weight
        if not parts:
            continue
        first, *others = parts.values()
        total = sum(others, first)
        ahead = total >= total[total.argmax()] - EQUAL_WITHIN  # argmax is quicker than max
        if np.count_nonzero(ahead) == len(rows):
            continue
        decided_by += [n for n, part in parts.items() if not others or _favours(part, total, ahead)]
        rows = rows.compress(ahead)
    return int(rows[cluster.nodes.name_order.take(rows).argmin()]), decided_by


def _favours(part: Numbers, total: Numbers, ahead: Mask) -> bool:
    """Whether the part scores some node that is ahead above some node that is not."""
    if part[total.argmax()] > part[total.argmin()] + EQUAL_WITHIN:  # the usual case, and quick
        return True
    return bool(part.compress(ahead).max() > part.compress(~ahead).min() + EQUAL_WITHIN)
