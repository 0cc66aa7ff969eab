"""Removal is placement in reverse: the order in which a workload's pods would be placed afresh,
if only the nodes that they are on had room. A scale-down should take the last first.

Each step takes the best node that has a pod left. Where domains nest, that makes every prefix of
the order as good as any. Where levels cut across each other it can lead into a corner, so the order
is searched for, a *cell* at a time: a cell is one domain of each of those levels.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows
from spread_scheduler.spread.wishes import Source, Spreading, Wishes

_NONE = np.zeros(0, np.intp)
_STEPS_A_POD, _MOST_SPARE_STEPS = 20, 1000


class Criterion(Protocol):
    """Gives each node a figure, which depends on the pods placed so far. The lowest is best."""

    def figures(self, rows: Rows) -> Numbers: ...

    def count(self, row: int, by: int) -> None:
        """A pod is placed on this node, or the last one is taken back."""

    def along(self, rows: Rows, rival: int) -> tuple[Numbers, Numbers]:
        """If pods were placed on these nodes in turn: each one's figure as it is placed, and that
        of the rival node at the same moment."""


class _Fixed:
    def __init__(self, by_node: Numbers) -> None:
        self._by_node = by_node

    def figures(self, rows: Rows) -> Numbers:
        return self._by_node.take(rows)

    def count(self, row: int, by: int) -> None:
        pass

    def along(self, rows: Rows, rival: int) -> tuple[Numbers, Numbers]:
        return self.figures(rows), np.full(len(rows), self._by_node[rival])


class _SecondNode:
    """While all pods are on one node, 0 for the other nodes that have no soft taint."""

    def __init__(self, soft_taints: Numbers, staying: Numbers) -> None:
        self._tainted = soft_taints > 0
        self._held = dict.fromkeys(np.flatnonzero(staying > 0)[:2].tolist(), 1)

    def figures(self, rows: Rows) -> Numbers:
        if len(self._held) != 1:
            return np.zeros(len(rows))
        return self._beside(next(iter(self._held)), rows)

    def _beside(self, first: int, rows: Rows) -> Numbers:
        return np.where((rows == first) | self._tainted.take(rows), 1.0, 0.0)

    def count(self, row: int, by: int) -> None:
        if held := self._held.pop(row, 0) + by:
            self._held[row] = held

    def along(self, rows: Rows, rival: int) -> tuple[Numbers, Numbers]:
        first = next(iter(self._held), rows.item(0))
        alone = np.logical_and.accumulate(np.append(len(self._held) < 2, rows[:-1] == first))
        applies = np.append(len(self._held) == 1, alone[1:])
        return self._beside(first, rows) * applies, self._beside(first, np.array([rival])) * applies


class _Crowding:
    def __init__(self, wish: Spreading, replayed: Numbers) -> None:
        self.wish, self.level = wish, wish.level
        self._counts = self.level.totals(np.maximum(wish.pods - replayed, 0))

    def figures(self, rows: Rows) -> Numbers:
        domains = self.level.domains.take(rows)
        turns = self.level.turns(self._counts.take(domains), domains)
        return np.maximum(turns, self._content_up_to()) if self.wish.slack else turns

    def _content_up_to(self) -> float:
        return self.wish.content_up_to(self.level.turns(self._counts))

    def count(self, row: int, by: int) -> None:
        self._counts[self.level.domains.item(row)] += by

    def along(self, rows: Rows, rival: int) -> tuple[Numbers, Numbers]:
        level, counts = self.level, self._counts
        domains, rivals = level.domains.take(rows), np.full(len(rows), level.domains[rival])
        shared = domains == rivals
        found = counts.take(domains) + _earlier_equals(domains)
        theirs = level.turns(found, domains)
        ours = level.turns(counts.take(rivals) + shared.cumsum() - shared, rivals)
        if not self.wish.slack:
            return theirs, ours
        # At any moment a domain holds what its next pod will find there, or else its last count.
        at_last = counts + np.bincount(domains, minlength=len(counts))
        ahead = np.where(self.wish.eligible.take(domains), found + self.wish.slack, np.inf)
        lowest_ahead = np.minimum.accumulate(ahead[::-1])[::-1]
        content = np.minimum(lowest_ahead, self.wish.content_up_to(at_last))
        return np.maximum(theirs, content), np.maximum(ours, content)

    def is_due(self, rows: Rows) -> Mask:
        """Whether no other of these nodes lies in an emptier domain of the same parent."""
        turns, parents = self.figures(rows), self.level.parents.take(self.level.domains.take(rows))
        first = np.full(parents.max() + 1, np.inf)
        np.minimum.at(first, parents, turns)
        due: Mask = turns == first.take(parents)
        return due


def _earlier_equals(values: Rows) -> Rows:
    """For each element, how many before it have the same value."""
    order = values.argsort(kind="stable")
    ordered, earlier = values.take(order), np.empty_like(order)
    earlier[order] = np.arange(len(values)) - ordered.searchsorted(ordered)
    return earlier


class Replay:
    """Of the pods on `rows`. Whatever else the wishes count is taken to stay where it is."""

    def __init__(
        self,
        wishes: Wishes,
        preference: Numbers,
        rows: Rows = _NONE,
        beforehand: Numbers | float = 0,
    ) -> None:
        """Both by node: `preference`, where higher is better, and the pods that come or go
        `beforehand`."""
        self._rows = rows
        replayed = np.bincount(rows, minlength=len(preference)).astype(np.float64) - beforehand
        own = [*wishes.required, *wishes.spreading]
        added = [each for each in wishes.levels if each.source is Source.SETTINGS]
        if wishes.group.settings.spread_first:
            own, added = own + added, []

        def criteria(spreading: Sequence[Spreading]) -> list[Criterion]:
            found: list[Criterion] = []
            for wish in spreading:
                if wish.last_resorts is not None:
                    found.append(_Fixed(wish.last_resorts.astype(np.float64)))
                found.append(_Crowding(wish, replayed))
            return found

        preferences: list[Criterion] = [_Fixed(-preference)] if preference.any() else []
        if wishes.needs_a_second_node and (members := wishes.group.per_node) is not None:
            preferences.insert(0, _SecondNode(wishes.soft_taints, members - replayed))
        self._criteria = [*criteria(own), *preferences, *criteria(added)]
        wide = []
        for each in self._criteria:
            if not isinstance(each, _Crowding) or each.wish.slack or each.level.is_host:
                break
            wide.append(each)
        self._crossing = [] if all(each.level.nested for each in wide) else wide

    def figures(self, rows: Rows) -> list[Numbers]:
        """For a first pod on each of these nodes, the most important first. Lower is better."""
        return [criterion.figures(rows) for criterion in self._criteria]

    def figures_on(self, row: int) -> list[float]:
        return [each.item() for each in self.figures(np.array([row]))]

    def place_of(self, row: int) -> int:
        """If the pods are in the right order, how many should come before one more on this node."""
        count = len(self._rows)
        better, tied = np.zeros(count, np.bool_), np.ones(count, np.bool_)
        for criterion in (self._crossing or self._criteria) if count else ():
            theirs, ours = criterion.along(self._rows, row)
            better |= tied & (ours < theirs)
            tied &= ours == theirs
        return int(better.argmax()) if better.any() else count

    def order(self) -> list[int]:
        """The pods' indexes in `rows`. Equally good ones keep their order."""
        count = len(self._rows)
        # By pod, the next on its node. Only the first that is left on each node is a candidate.
        self._next, last_on = np.full(count, -1), dict[int, int]()
        self._candidate = _earlier_equals(self._rows) == 0
        for index, row in enumerate(self._rows.tolist()):
            if row in last_on:
                self._next[last_on[row]] = index
            last_on[row] = index
        self._order: list[int] = []
        if self._crossing:
            self._search()
        while len(self._order) < count:
            self._take(self._best(np.flatnonzero(self._candidate)))
        return self._order

    def _best(self, pods: Rows) -> int:
        """The first of the best."""
        for criterion in self._criteria:
            if len(pods) == 1:
                break
            figures = criterion.figures(self._rows.take(pods))
            pods = pods.compress(figures == figures[figures.argmin()])
        return pods.item(0)

    def _take(self, pod: int) -> None:
        self._order.append(pod)
        self._mark(pod, 1)

    def _mark(self, pod: int, by: int) -> None:
        self._candidate[pod] = by < 0
        if (following := self._next.item(pod)) >= 0:
            self._candidate[following] = by > 0
        for criterion in self._criteria:
            criterion.count(self._rows.item(pod), by)

    def _search(self) -> None:
        """Looks for an order in which the crossing levels all take turns. If it gives up, it
        leaves the first pods of one."""
        count = len(self._rows)
        by_level = [each.level.domains.take(self._rows) for each in self._crossing]
        cells = np.unique(np.stack(by_level), axis=1, return_inverse=True)[1].reshape(-1)
        dead_ends: set[bytes] = set()
        untried: list[list[int]] = []
        for _ in range(count + min(_STEPS_A_POD * count, _MOST_SPARE_STEPS)):
            if len(self._order) == count:
                return
            used = np.bincount(cells[self._order]).tobytes() if dead_ends else b""
            if len(untried) == len(self._order):
                untried.append([] if used in dead_ends else self._options(cells))
            if untried[-1]:
                self._take(untried[-1].pop())
            elif self._order:
                dead_ends.add(np.bincount(cells[self._order]).tobytes())
                untried.pop()
                self._mark(self._order.pop(), -1)
            else:
                return

    def _options(self, cells: Rows) -> list[int]:
        """The best pod of each cell whose turn it is. The one to try first comes last."""
        pods = np.flatnonzero(self._candidate)
        rows = self._rows.take(pods)
        due = np.logical_and.reduce([each.is_due(rows) for each in self._crossing])
        pods, rows = pods.compress(due), rows.compress(due)
        later = [each.figures(rows) for each in self._criteria[len(self._crossing) :]]
        best = pods.take(np.lexsort([pods, *reversed(later)]))
        # Cells keep their order where they can, so that few ranks change.
        earliest = pods.take(np.unique(cells.take(pods), return_index=True)[1])
        best = best.take(np.unique(cells.take(best), return_index=True)[1])
        return list(best.take(earliest.argsort())[::-1].tolist())
