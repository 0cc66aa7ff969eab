"""Keys in the order of a value, such as a time, which can be changed as often as one likes."""

import heapq
import math
from collections.abc import Hashable
from itertools import count
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", float, tuple[int, str, int])


class Heap(Generic[K, V]):
    def __init__(self) -> None:
        self._values: dict[K, V] = {}
        # An item may be lower than its key's value, or outlive it. `first` corrects that.
        self._items: list[tuple[V, int, K]] = []
        self._serial = count()

    def __contains__(self, key: K) -> bool:
        return key in self._values

    def __len__(self) -> int:
        return len(self._values)

    def set(self, key: K, value: V) -> None:
        if key not in self._values or value < self._values[key]:
            heapq.heappush(self._items, (value, next(self._serial), key))
        self._values[key] = value
        if len(self._items) > 2 * len(self._values) + 64:  # a standby never asks for the first
            self._items = sorted((v, next(self._serial), k) for k, v in self._values.items())

    def discard(self, key: K) -> None:
        self._values.pop(key, None)

    def first(self) -> K:
        """The key with the lowest value. There must be one."""
        while True:
            listed, _, key = self._items[0]
            value = self._values.get(key)
            if value == listed:
                return key
            heapq.heappop(self._items)
            if value is not None and value > listed:
                heapq.heappush(self._items, (value, next(self._serial), key))


class Timers(Heap[K, float]):
    def next_due(self) -> float:
        return self._values[self.first()] if self._values else math.inf

    def pop(self, now: float) -> K | None:
        """The key whose time came first, if one has come."""
        if self.next_due() > now:
            return None
        key = heapq.heappop(self._items)[2]
        self.discard(key)
        return key
