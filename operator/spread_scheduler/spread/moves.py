"""Which pod of an uneven workload to move next, and whether a given move would be worth it.

A move must take a pod from a domain that is at least two ahead to one that is behind, and make no
earlier level less even. Each one lowers the sum of the squared counts, so moves always end.
"""

from collections import Counter
from itertools import takewhile

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.model.pod import Pod
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.workloads import Workload

_LARGEST_BY_ORDINAL = 64  # pods; choosing by ordinal takes time in step with their square


def _is_ahead(spread: LevelSpread, row: int) -> bool:
    return spread.is_ahead(spread.level.domains.item(row))


def _gain(spread: LevelSpread, source: int, target: int) -> float:
    """Above 0 if moving a pod between these nodes makes the level more even, and below if less."""
    before, after = spread.level.domains.item(source), spread.level.domains.item(target)
    return 0 if before == after else spread.taken(before) - spread.due(after)


def surplus(workload: Workload, uneven: list[LevelSpread], preference: Numbers) -> list[Pod]:
    """The pods in domains that are ahead on these levels, in the order in which to move them.
    `preference` is by node."""
    spreads = workload.spreads_in_order
    if uneven and all(spread.level is not uneven[0].level for spread in spreads):
        spreads = [uneven[0], *spreads]  # a label that it is not spread over
    ahead = [
        (pod, row)
        for pod, row in zip(workload.pods, workload.rows, strict=True)
        if any(_is_ahead(spread, row) for spread in uneven)
    ]
    by_ordinal = workload.kind == "StatefulSet" and len(workload.pods) <= _LARGEST_BY_ORDINAL

    within_values = workload.within_values and workload.spread(workload.within_values.cells)

    def order(pair: tuple[Pod, int]) -> tuple[object, ...]:
        pod, row = pair
        domains = [(spread, spread.level.domains.item(row)) for spread in spreads]
        first, *rest = (-spread.taken(domain) for spread, domain in domains)
        disorder = _disorder_if_moved(pod, workload, uneven[0]) if by_ordinal else 0
        # Of equals, the pod that a scale-down would remove first leaves no gap in the order.
        return (
            first,
            pod.foreign_cost or 0,
            preference.item(row),
            disorder,
            -within_values.taken(within_values.level.domains.item(row)) if within_values else 0,
            [not spread.is_furthest_ahead(domain) for spread, domain in domains],
            [
                not _is_ahead(spread, row) for spread in uneven
            ],  # one move can even out several levels
            rest,
            -max(pod.rank or 0, pod.ordinal if by_ordinal else 0),
            pod.name,
        )

    return [pod for pod, _ in sorted(ahead, key=order)]


def kind_of_source(workload: Workload, row: int) -> tuple[int, ...]:
    """Equal for nodes from which a move would even out the same, so that only one need be tried."""
    spreads = workload.spreads_in_order
    last = max(n for n, s in enumerate(spreads) if s in workload.to_even_out and _is_ahead(s, row))
    around = (spread.level.domains.item(row) for spread in spreads[: last or 1])
    return last, *around, counts_at(workload, row)[last]


def _disorder_if_moved(pod: Pod, workload: Workload, spread: LevelSpread) -> int:
    """How far a StatefulSet's ordinals would be from taking turns, with this pod in the emptiest
    domain: the squared counts, summed over every size that it can be scaled down to."""
    emptiest = min(spread.short_domains(), key=spread.due, default=-1)
    turns: Counter[int] = Counter()
    squares = total = 0
    for other, row in sorted(
        zip(workload.pods, workload.rows, strict=True), key=lambda p: p[0].ordinal
    ):
        domain = emptiest if other is pod else spread.level.domains.item(row)
        squares += 2 * turns[domain] + 1
        turns[domain] += 1
        total += squares
    return total


def level_evened_out(workload: Workload, source: int, target: int) -> LevelSpread | None:
    """The level that moving a pod between these nodes would make more even, if it is worth it."""
    for spread in workload.spreads_in_order:
        gain = _gain(spread, source, target)
        if gain > 0 and spread in workload.to_even_out and _is_ahead(spread, source):
            return spread
        if gain < 0:
            return None
    return None


def no_worse_before(workload: Workload, spread: LevelSpread, source: int) -> Mask:
    """The nodes to which a pod can go from this one without upsetting an earlier level's shares."""
    allowed = workload.cluster.nodes.present.copy()
    for earlier in takewhile(lambda each: each is not spread, workload.spreads_in_order):
        if (level := earlier.level).shares:
            own = level.domains.item(source)
            is_due = [d == own or earlier.due(d) <= earlier.taken(own) for d in range(level.size)]
            allowed &= np.array(is_due).take(level.domains)
    return allowed


def same_place(workload: Workload, source: int, target: int) -> Mask | None:
    """The nodes of the source's domain, if a move to the target would only make two domains swap
    their counts, while a later level needs a move within that domain."""
    spreads = workload.spreads_in_order
    for number, spread in enumerate(spreads):
        before, after = (spread.level.domains.item(row) for row in (source, target))
        if before != after:
            later = (s for s in spreads[number + 1 :] if s in workload.to_even_out)
            if not _gain(spread, source, target) and any(_is_ahead(s, source) for s in later):
                return np.asarray(spread.level.domains == before)
            break
    return None


def counts_at(workload: Workload, row: int) -> list[int]:
    """On each level, the workload's pods in this node's domain."""
    return [spread.held[spread.level.domains.item(row)] for spread in workload.spreads_in_order]
