"""Keeps the results that were most recently used."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

V = TypeVar("V")


class LRUCache(OrderedDict[Hashable, Any]):
    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def get_or_build(self, key: Hashable, build: Callable[[], V]) -> V:
        if key in self:
            self.move_to_end(key)
            return cast(V, self[key])
        result = self[key] = build()
        if len(self) > self._limit:
            self.popitem(last=False)
        return result
