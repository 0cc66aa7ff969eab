"""Two indexes, one for each direction between selectors and pods, so that neither is a walk."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, filterfalse
from typing import Generic, NamedTuple, TypeVar

from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.model.selectors import Labels, PodSelector, Requirement, matches

T = TypeVar("T", bound=Hashable)

# A pod can match a selector only if it carries one of the labels that any one `In` requirement
# lists. Such a label is an anchor: a namespace (None for any), a key and a value. Every pod
# carries the empty label.
Anchor = tuple[str | None, str, str]

_FEW = 8  # label sets, which are quicker to test one by one than to look up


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


class _Condition(NamedTuple):
    """A label set must be in one of the buckets, or else in none. No two buckets overlap."""

    buckets: Collection[Collection[LabelSet]]
    inside: bool = True

    def keep(self, found: list[LabelSet]) -> list[LabelSet]:
        buckets = self.buckets
        union = next(iter(buckets)) if len(buckets) == 1 else set(chain.from_iterable(buckets))
        return list((filter if self.inside else filterfalse)(union.__contains__, found))


class PodIndex:
    """From a selector to the label sets of the placed pods that it matches."""

    def __init__(self, namespaces: Mapping[str, Labels]) -> None:
        self._namespaces = namespaces
        self._members: MultiMap[LabelSet, str, Pod] = MultiMap()
        self._by_namespace: MultiMap[str, LabelSet, None] = MultiMap()
        self._by_label: dict[str, MultiMap[str, LabelSet, None]] = {}  # by key, and then value

    def add(self, pod: Pod) -> None:
        label_set = pod.label_set
        if self._members.add(label_set, pod.uid, pod):
            self._by_namespace.add(label_set.namespace, label_set, None)
            for key, value in label_set.labels.items():
                if key not in self._by_label:
                    self._by_label[key] = MultiMap()
                self._by_label[key].add(value, label_set, None)

    def discard(self, pod: Pod) -> None:
        label_set = pod.label_set
        if self._members.discard(label_set, pod.uid):
            self._by_namespace.discard(label_set.namespace, label_set)
            for key, value in label_set.labels.items():
                if self._by_label[key].discard(value, label_set) and not self._by_label[key]:
                    del self._by_label[key]

    def pods(self, selectors: Sequence[PodSelector], needs_all: bool) -> Iterator[Pod]:
        """Those that all of the selectors match, or else any of them."""
        if needs_all:
            found: Iterable[LabelSet] = self._matching(selectors)
        else:
            found = dict.fromkeys(chain.from_iterable(self._matching([s]) for s in selectors))
        return chain.from_iterable(map(dict.values, map(self._members.by_key.__getitem__, found)))

    def _matching(self, selectors: Sequence[PodSelector]) -> list[LabelSet]:
        conditions = [self._in_namespaces(selector) for selector in selectors]
        conditions += [self._meeting(r) for selector in selectors for r in selector.labels]
        conditions.sort(key=lambda each: (not each.inside, sum(map(len, each.buckets))))
        found = list(chain.from_iterable(conditions[0].buckets))
        for condition in conditions[1:]:
            if len(found) <= _FEW:
                return [each for each in found if self._match(selectors, each)]
            found = condition.keep(found)
        return found

    def _match(self, selectors: Sequence[PodSelector], label_set: LabelSet) -> bool:
        namespace, labels = label_set.namespace, label_set.labels
        return all(selector.selects(namespace, labels, self._namespaces) for selector in selectors)

    def _in_namespaces(self, selector: PodSelector) -> _Condition:
        by_namespace, wanted = self._by_namespace.by_key, selector.namespace_selector
        if wanted == ():
            return _Condition([self._members.by_key])
        names = set(selector.namespaces)
        if wanted:
            names.update(n for n in by_namespace if matches(wanted, self._namespaces.get(n, {})))
        return _Condition([by_namespace[name] for name in sorted(names) if name in by_namespace])

    def _meeting(self, requirement: Requirement) -> _Condition:
        by_value = (
            self._by_label[requirement.key].by_key if requirement.key in self._by_label else {}
        )
        if requirement.operator in ("Exists", "DoesNotExist"):
            return _Condition(by_value.values(), requirement.operator == "Exists")
        buckets = [by_value[value] for value in sorted(requirement.values) if value in by_value]
        return _Condition(buckets, requirement.operator == "In")
