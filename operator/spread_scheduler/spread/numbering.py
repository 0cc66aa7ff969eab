"""The numbers that a ReplicaSet's ranks can have, and how an order gets them with few writes."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from spread_scheduler.cache.ranks import FIRST_RANK

_LARGEST = 2**31 - 1
_STEP = 64  # between two ranks, so that a new pod can come between them
# Ranks that must give way start this far off, where no cost that somebody types will equal one.
_FAR = 1_000_003


class Numbering(NamedTuple):
    lowest: int
    highest: int

    @classmethod
    def beside(cls, foreign_costs: Collection[int], pods: int) -> "Numbering":
        """Our costs lie above everybody else's negative ones, and below their positive ones."""
        highest = min((-cost - 1 for cost in foreign_costs if cost < 0), default=_LARGEST)
        if highest >= FIRST_RANK + pods:
            return cls(FIRST_RANK, highest)
        return cls(
            max((1 - cost for cost in foreign_costs if cost > 0), default=-_LARGEST), highest
        )

    @property
    def gives_way(self) -> bool:
        return self.lowest != FIRST_RANK

    def between(self, before: int | None, after: int | None, count: int = 1) -> list[int]:
        """So many ranks, in order. They repeat where there are too few numbers."""
        low = self.lowest - 1 if before is None else max(before, self.lowest - 1)
        high = self.highest + 1 if after is None else min(after, self.highest + 1)
        if before is None:
            start = (after is None and self.gives_way) * _FAR + (count + 1) * _STEP
            low = max(low, high - start) if after is not None or self.gives_way else low
        # Later pods tend to come after this one, so most of the room is left there.
        step = min(max((high - low) // (4 * count), 1), _STEP)
        first = min(low + step, high - count)  # the pods that go first keep their order
        return [min(max(first + n * step, self.lowest), self.highest) for n in range(count)]

    def renumber(self, ranks: Sequence[int | None]) -> list[int]:
        """Rising ranks for pods that now have these, with as many unchanged as can be."""
        count, numbers = len(ranks), list[int]()
        # Two pods can both keep theirs if there are enough numbers for those between them.
        leeway = {
            place: rank - place
            for place, rank in enumerate(ranks)
            if rank is not None and self.lowest <= rank - place <= self.highest - count + 1
        }
        for before, after in pairwise([-1, *_longest_rising(leeway), count]):
            left, right = (ranks[n] if 0 <= n < count else None for n in (before, after))
            numbers += self.between(left, right, after - before - 1) if after > before + 1 else []
            numbers += [] if right is None else [right]
        return numbers


def _longest_rising(values: dict[int, int]) -> list[int]:
    """The most keys, in their order, whose values never fall."""
    ends: list[int] = []  # by length, the key that ends such a run with the lowest value
    previous: dict[int, int | None] = {}
    for key, value in values.items():
        length = bisect_right(ends, value, key=values.__getitem__)
        previous[key] = ends[length - 1] if length else None
        ends[length : length + 1] = [key]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append(last)
        last = previous[last]
    return run[::-1]
