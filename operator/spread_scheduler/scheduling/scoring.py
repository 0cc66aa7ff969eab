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
            scores = priority.scores(state, cluster, fits)
            if isinstance(scores, np.ndarray):
                parts[priority.name] = scores.take(rows) * priority.weight
        if not parts:
            continue
        first, *others = parts.values()
        total = sum(others, first)
        ahead = total >= total.max() - EQUAL_WITHIN
        if ahead.all():
            continue
        decided_by += [
            name
            for name, part in parts.items()
            if not others or part[ahead].max() > part[~ahead].min() + EQUAL_WITHIN
        ]
        rows = rows[ahead]
    return int(rows[cluster.nodes.name_order.take(rows).argmin()]), decided_by
