"""Figures in which each node's depends on that node alone, so that a change costs one row."""

from collections import deque
from collections.abc import Callable, Hashable
from itertools import islice

import numpy as np

from spread_scheduler.cache.arrays import Numbers, Rows
from spread_scheduler.cache.lru import LRUCache

SomeRows = Rows | slice | int  # Arithmetic on one number is much quicker than on an array of one.


class RowMemo:
    def __init__(self) -> None:
        self._kept = LRUCache(64)  # each with the count of changes that it has seen
        self._changes = 0
        self._last_changed: deque[int] = deque(maxlen=256)

    def changed(self, row: int) -> None:
        self._changes += 1
        self._last_changed.append(row)

    def clear(self) -> None:
        self._kept.clear()

    def get(self, key: Hashable, figures_on: Callable[[SomeRows], Numbers]) -> Numbers:
        """Do not modify the result, or use it after the next change."""
        figures, seen = self._kept.get_or_build(
            key, lambda: (figures_on(slice(None)), self._changes)
        )
        self._kept[key] = figures, self._changes
        behind = self._changes - seen
        if behind > len(self._last_changed):
            figures[:] = figures_on(slice(None))
        elif behind == 1:
            figures[self._last_changed[-1]] = figures_on(self._last_changed[-1])
        elif behind:
            rows = np.fromiter(islice(reversed(self._last_changed), behind), np.intp, behind)
            figures[rows] = figures_on(rows)
        return figures
