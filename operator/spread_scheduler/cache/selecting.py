"""Objects that select pods of their own namespace: Services, controllers, disruption budgets."""

from spread_scheduler.cache.index import SelectorIndex
from spread_scheduler.model.pod import LabelSet
from spread_scheduler.model.selectors import (
    PodSelector,
    Requirement,
    Selector,
    in_namespace,
    matches,
)

# Stands for a budget's empty selector, which evictions heed and preemption does not.
EVERY_POD = (Requirement("", "DoesNotExist"),)


class Selecting:
    def __init__(self) -> None:
        self._selectors: dict[str, PodSelector] = {}
        self._index: SelectorIndex[str] = SelectorIndex()

    def set(self, key: str, namespace: str, labels: Selector) -> None:
        """An empty selector selects nothing here, so it also serves to remove the object."""
        selector = in_namespace(namespace, labels) if labels else None
        if selector == self._selectors.get(key):
            return
        self._selectors.pop(key, None)
        self._index.discard(key)
        if selector:
            self._selectors[key] = selector
            self._index.add(key, [selector])

    def of(self, label_set: LabelSet) -> dict[str, PodSelector]:
        """The objects that select these pods, in the order of their keys."""
        return {
            key: self._selectors[key]
            for key in sorted(self._index.near(label_set))
            if matches(self._selectors[key].labels, label_set.labels)
        }
