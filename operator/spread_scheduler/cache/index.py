"""Two indexes, one for each direction between selectors and pods, so that neither is a walk.

Both rest on one fact: a pod can match a selector only if it carries one of the labels that any
one `In` requirement lists. Such a label, within a namespace, is an anchor.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.model.selectors import PodSelector

T = TypeVar("T", bound=Hashable)

# Namespace (None for any), label key, label value. Every pod carries the empty label.
Anchor = tuple[str | None, str, str]


def _choices(selector: PodSelector) -> list[list[Anchor]]:
    """Lists of anchors. A pod that the selector matches carries an anchor from each."""
    scopes: Iterable[str | None] = (
        selector.namespaces if selector.namespace_selector is None else [None]
    )
    return [
        [(scope, requirement.key, value) for scope in scopes for value in requirement.values]
        for requirement in selector.labels
        if requirement.operator == "In"
    ] or [[(scope, "", "") for scope in scopes]]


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


class PodIndex:
    """From a selector to the label sets of placed pods that it might match."""

    def __init__(self) -> None:
        self._members: MultiMap[LabelSet, str, Pod] = MultiMap()
        self._label_sets: MultiMap[Anchor, LabelSet, None] = MultiMap()
        self._namespaces: dict[str, None] = {}

    def add(self, pod: Pod) -> None:
        if self._members.add(pod.label_set, pod.uid, pod):
            self._namespaces[pod.namespace] = None
            for anchor in _anchors(pod.namespace, pod.label_set):
                self._label_sets.add(anchor, pod.label_set, None)

    def discard(self, pod: Pod) -> None:
        if self._members.discard(pod.label_set, pod.uid):
            for anchor in _anchors(pod.namespace, pod.label_set):
                self._label_sets.discard(anchor, pod.label_set)
            if not self._label_sets[pod.namespace, "", ""]:
                del self._namespaces[pod.namespace]

    def members(self, label_set: LabelSet) -> Iterable[Pod]:
        return self._members[label_set].values()

    def _buckets(self, anchors: list[Anchor]) -> Iterator[Mapping[LabelSet, None]]:
        for scope, key, value in anchors:
            for namespace in self._namespaces if scope is None else [scope]:
                yield self._label_sets[namespace, key, value]

    def near(self, selectors: Sequence[PodSelector], needs_all: bool) -> Iterable[LabelSet]:
        choices = [[list(self._buckets(a)) for a in _choices(selector)] for selector in selectors]
        if needs_all:
            choices = [[buckets for choice in choices for buckets in choice]]
        found: dict[LabelSet, None] = {}
        for choice in choices:
            for bucket in min(choice, key=lambda buckets: sum(map(len, buckets))):
                found.update(bucket)
        return found
