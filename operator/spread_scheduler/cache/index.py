"""From a pod to the selectors that might match it, without a walk over all of them."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model.pod import LabelSet
from spread_scheduler.model.selectors import PodSelector

T = TypeVar("T", bound=Hashable)

# A pod can match a selector only if it carries one of the labels that any one `In` requirement
# lists. Such a label is an anchor: a namespace (None for any), a key and a value. Every pod
# carries the empty label.
Anchor = tuple[str | None, str, str]


def _choices(selector: PodSelector) -> list[list[Anchor]]:
    """Lists of anchors. A pod that the selector matches carries an anchor from each."""
    scopes: Collection[str | None] = (
        selector.namespaces if selector.namespace_selector is None else [None]
    )
    # An anchor for each namespace and each value would be a product of the two lists.
    scope = next(iter(scopes)) if len(scopes) == 1 else None
    return [
        [(scope, requirement.key, value) for value in requirement.values]
        for requirement in selector.labels
        if requirement.operator == "In"
    ] or [[(each, "", "") for each in scopes]]


def _anchors(scope: str | None, label_set: LabelSet) -> list[Anchor]:
    return [(scope, "", ""), *((scope, key, value) for key, value in label_set.labels.items())]


class SelectorIndex(Generic[T]):
    """From a pod to the items whose selectors might match it."""

    def __init__(self) -> None:
        self._items: MultiMap[Anchor, T, None] = MultiMap()
        self._anchors_of: dict[T, list[Anchor]] = {}

    def _least_crowded(self, choices: list[list[Anchor]]) -> list[Anchor]:
        return min(choices, key=lambda anchors: sum(len(self._items[a]) for a in anchors))

    def add(self, item: T, selectors: Sequence[PodSelector], needs_all: bool = True) -> None:
        choices = [_choices(selector) for selector in selectors]
        if needs_all:
            choices = [[anchors for choice in choices for anchors in choice]]
        anchors = [anchor for choice in choices for anchor in self._least_crowded(choice)]
        self._anchors_of[item] = anchors
        for anchor in anchors:
            self._items.add(anchor, item, None)

    def discard(self, item: T) -> None:
        for anchor in self._anchors_of.pop(item, ()):
            self._items.discard(anchor, item)

    def near(self, label_set: LabelSet) -> Iterable[T]:
        found: dict[T, None] = {}
        if by_anchor := self._items.by_key:
            for scope in (label_set.namespace, None):
                for anchor in _anchors(scope, label_set):
                    if anchor in by_anchor:
                        found.update(by_anchor[anchor])
        return found
