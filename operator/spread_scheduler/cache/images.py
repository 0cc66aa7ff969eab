"""Which nodes have each container image, and how large it is there."""

from collections import Counter

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.model.node import Node


class Images:
    def __init__(self, by_row: list[Node | None]) -> None:
        self._by_row = by_row
        self._nodes_with: Counter[str] = Counter()
        self._columns = LRUCache(256)

    def forget_columns(self) -> None:
        self._columns.clear()

    def swap(self, old: dict[str, int], new: dict[str, int], row: int) -> None:
        self._nodes_with.update(new.keys())
        self._nodes_with.subtract(old.keys())
        for image, _ in old.items() ^ new.items():
            if image in self._columns:
                self._columns[image][row] = new.get(image, 0)
            if not self._nodes_with[image]:
                del self._nodes_with[image]

    def weighted_bytes(self, image: str) -> Numbers | None:
        """The image's size on each node, times the number of nodes that have it."""
        if image not in self._nodes_with:
            return None
        sizes: Numbers = self._columns.get_or_build(
            image,
            lambda: np.array([n.images.get(image, 0) if n else 0 for n in self._by_row], float),
        )
        return sizes * self._nodes_with[image]
