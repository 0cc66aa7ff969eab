"""A time for each key, which can be moved as often as one likes."""

import heapq
import math
from collections.abc import Hashable
from itertools import count
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class Timers(Generic[K]):
    def __init__(self) -> None:
        self._due: dict[K, float] = {}
        # An item may be earlier than its key's time, or outlive it. It is mended when it comes up.
        self._heap: list[tuple[float, int, K]] = []
        self._serial = count()

    def __contains__(self, key: K) -> bool:
        return key in self._due

    def set(self, key: K, due: float) -> None:
        earlier, self._due[key] = due < self._due.get(key, math.inf), due
        if earlier:
            heapq.heappush(self._heap, (due, next(self._serial), key))
        if len(self._heap) > 2 * len(self._due) + 64:
            self._heap = sorted((at, next(self._serial), each) for each, at in self._due.items())

    def discard(self, key: K) -> None:
        self._due.pop(key, None)

    def next_due(self) -> float:
        while self._heap:
            listed, _, key = self._heap[0]
            due = self._due.get(key)
            if due == listed:
                return listed
            heapq.heappop(self._heap)
            if due is not None and due > listed:
                heapq.heappush(self._heap, (due, next(self._serial), key))
        return math.inf

    def pop(self, now: float) -> K | None:
        """The key whose time came first, if one has come."""
        if self.next_due() > now:
            return None
        key = heapq.heappop(self._heap)[2]
        del self._due[key]
        return key
