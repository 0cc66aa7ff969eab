"""Orders a ReplicaSet's pods over levels that cut across each other, such as zone and spot.

A *cell* is one domain of each of those levels. The order is searched for, one rank after another,
keeping the cell that holds a rank already where that works. Where no order lets every level take
turns, each rank goes to the cell that suits the earlier levels best.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping

Cell = tuple[int, ...]

# Each step of the search looks at every cell, and a pod takes at least one step.
MOST_PODS_TIMES_CELLS = 30_000
_STEPS_A_POD = 20


def interleave(
    held: Mapping[Cell, list[int | None]], parents: Mapping[Cell, Cell]
) -> dict[Cell, list[int]]:
    """From the ranks that each cell's pods hold, to those that they should, in order."""
    order = _Order(held, parents).search() or _Order(held, parents).greedy()
    return {cell: [rank for rank, each in enumerate(order) if each == cell] for cell in held}


class _Order:
    def __init__(self, held: Mapping[Cell, list[int | None]], parents: Mapping[Cell, Cell]) -> None:
        self._parents = parents
        self._left = {cell: len(ranks) for cell, ranks in held.items()}
        self._size = sum(self._left.values())
        self._held = {
            cell: sorted({rank for rank in ranks if rank is not None and rank < self._size})
            for cell, ranks in held.items()
        }
        self._cells: list[Cell] = []
        self._turns: Counter[tuple[int, int]] = Counter()  # by level and domain

    def _count(self, cell: Cell, by: int) -> None:
        self._left[cell] -= by
        for domain in enumerate(cell):
            self._turns[domain] += by

    def _options(self) -> list[tuple[list[int], Cell]]:
        """The cells with pods left, best first; each with how far it is ahead on every level."""
        cells = [cell for cell, left in self._left.items() if left]
        fewest: dict[tuple[int, int], int] = {}
        for cell in cells:
            for level, parent in enumerate(self._parents[cell]):
                turns = self._turns[level, cell[level]]
                fewest[level, parent] = min(turns, fewest.get((level, parent), turns))
        rank = len(self._cells)

        def lead(cell: Cell) -> list[int]:
            places = enumerate(self._parents[cell])
            return [self._turns[n, cell[n]] - fewest[n, parent] for n, parent in places]

        def preference(cell: Cell) -> tuple[bool, int]:
            """First the cell that holds this rank, then one with pods that need a rank anyway."""
            held = self._held[cell]
            up_to_here = bisect_right(held, rank)
            holds_it = up_to_here > 0 and held[up_to_here - 1] == rank
            return not holds_it, len(held) - up_to_here - self._left[cell]

        return sorted(((lead(c), c) for c in cells), key=lambda o: (o[0], preference(o[1]), o[1]))

    def search(self) -> list[Cell] | None:
        dead_ends: set[tuple[int, ...]] = set()
        untried: list[list[Cell]] = []
        steps = min(_STEPS_A_POD * self._size, 2 * MOST_PODS_TIMES_CELLS // len(self._left))
        for _ in range(steps):
            if len(untried) == len(self._cells):
                hopeless = tuple(self._left.values()) in dead_ends
                options = [] if hopeless else self._options()
                untried.append([cell for lead, cell in reversed(options) if not any(lead)])
            if untried[-1]:
                self._cells.append(untried[-1].pop())
                self._count(self._cells[-1], 1)
                if len(self._cells) == self._size:
                    return self._cells
            elif self._cells:
                dead_ends.add(tuple(self._left.values()))
                untried.pop()
                self._count(self._cells.pop(), -1)
            else:
                break
        return None

    def greedy(self) -> list[Cell]:
        while len(self._cells) < self._size:
            self._cells.append(self._options()[0][1])
            self._count(self._cells[-1], 1)
        return self._cells
