"""Scores nodes by how much cpu and memory is in use, and by whether the two shares are equal."""

from collections.abc import Iterable, Iterator

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.row_memo import SomeRows
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores
from spread_scheduler.model.template import SCORED


def _shares(
    columns: Iterable[str], amounts: tuple[int, ...], cluster: Cluster, rows: SomeRows
) -> Iterator[tuple[Numbers, Mask]]:
    """For cpu and for memory, the share that is used with the pod added, at most 1; and whether
    the node has any. The share is 0 where it has none."""
    for resource, column, amount in zip(SCORED, columns, amounts, strict=True):
        unit = cluster.nodes.unit_share(resource)[rows]
        yield np.minimum((cluster.requested.total.read(column)[rows] + amount) * unit, 1), unit > 0


def least_allocated(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    amounts = tuple(state.template.scored_requests[column] for column in SCORED.values())

    def scores_on(rows: SomeRows) -> Numbers:
        (cpu, has_cpu), (memory, has_memory) = _shares(SCORED.values(), amounts, cluster, rows)
        # The mean is over the resources that the node has.
        weight = FULL - FULL / 2 * (has_cpu & has_memory)
        scores: Numbers = FULL * (has_cpu | has_memory) - (cpu + memory) * weight
        return scores

    return cluster.nodes.usage_memo.get(("least allocated", amounts), scores_on)


def most_allocated(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """By what the node holds already, so that a small empty node does not count as a full one."""
    cpu, memory = (
        cluster.requested.total.read(column) * cluster.nodes.unit_share(resource)
        for resource, column in SCORED.items()
    )
    used: Numbers = np.minimum(cpu, 1) + np.minimum(memory, 1)
    return FULL / 2 * used


def balanced_allocation(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    amounts = tuple(state.template.requests.get(resource, 0) for resource in SCORED)

    def scores_on(rows: SomeRows) -> Numbers:
        (cpu, has_cpu), (memory, has_memory) = _shares(SCORED, amounts, cluster, rows)
        gap: Numbers = abs(cpu - memory) * (has_cpu & has_memory)
        return FULL - FULL / 2 * gap

    return cluster.nodes.usage_memo.get(("balanced", amounts), scores_on) if any(amounts) else 0.0
