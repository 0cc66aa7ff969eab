"""From selectors to the pods that they match, without a walk over all pods.

Label sets are kept in buckets, by namespace and by label. A query starts from its smallest buckets
and narrows those down. When many queries in a row each match a large part of the cluster, as the
terms of one pod can, the pods are first laid out as arrays, and the queries use those.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, compress, filterfalse
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.arrays import Mask, Rows
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.model.selectors import Labels, PodSelector, Requirement, Value, matches

_FEW = 8  # label sets, which are quicker to test one by one than to look up
WIDE = 200  # pods, from which on a query could gain from arrays


class PodSet(Value):
    """The placed pods that all of these selectors match, or else any of them."""

    selectors: tuple[PodSelector, ...]
    needs_all: bool = True
    with_terminating: bool = False

    def includes(self, label_set: LabelSet, namespaces: Mapping[str, Labels]) -> bool:
        namespace, labels = label_set.namespace, label_set.labels
        for selector in self.selectors:
            if selector.selects(namespace, labels, namespaces) != self.needs_all:
                return not self.needs_all
        return self.needs_all


class _Condition(NamedTuple):
    """A label set must be in one of the buckets, or else in none. No two buckets overlap."""

    name: Hashable
    buckets: Collection[Collection[LabelSet]]
    inside: bool = True

    def keep(self, found: list[LabelSet]) -> list[LabelSet]:
        buckets = self.buckets
        union = next(iter(buckets)) if len(buckets) == 1 else set(chain.from_iterable(buckets))
        return list((filter if self.inside else filterfalse)(union.__contains__, found))


class _Query(NamedTuple):
    """Selectors that must all match."""

    selectors: Sequence[PodSelector]
    conditions: list[_Condition]  # the one that admits the fewest label sets first
    most: int  # how many that one admits


class _Arrays:
    """The pods of an index as it stands. Masks here have an element for each pod."""

    def __init__(
        self, members: Mapping[LabelSet, Mapping[str, Pod]], row_of: Mapping[str, int]
    ) -> None:
        self.pods = [pod for pods in members.values() for pod in pods.values()]
        self.rows: Rows = np.array([row_of[pod.node_name] for pod in self.pods], np.intp)
        self._staying = np.array([not pod.terminating for pod in self.pods], np.bool_)
        self._number_of = {label_set: number for number, label_set in enumerate(members)}
        self._sizes = np.fromiter(map(len, members.values()), np.intp)  # by label set
        self._meeting = LRUCache(32)

    def matching(self, queries: list[_Query], with_terminating: bool) -> Mask:
        each = (reduce(np.logical_and, map(self._label_sets, q.conditions)) for q in queries)
        pods: Mask = reduce(np.logical_or, each).repeat(self._sizes)
        return pods if with_terminating else pods & self._staying

    def _label_sets(self, condition: _Condition) -> Mask:
        def build() -> Mask:
            numbers = map(self._number_of.__getitem__, chain.from_iterable(condition.buckets))
            meeting = np.full(len(self._sizes), not condition.inside)
            meeting[np.fromiter(numbers, np.intp)] = condition.inside
            return meeting

        return self._meeting.get_or_build(condition.name, build)


class PodIndex:
    def __init__(self, namespaces: Mapping[str, Labels], row_of: Mapping[str, int]) -> None:
        self._namespaces = namespaces
        self._row_of = row_of
        self._members: MultiMap[LabelSet, str, Pod] = MultiMap()
        self._size = 0  # in pods
        self._by_namespace: MultiMap[str, LabelSet, None] = MultiMap()
        self._by_label: dict[str, MultiMap[str, LabelSet, None]] = {}  # by key, and then value
        self.forget()

    def forget(self) -> None:
        """To be called when a namespace's labels change."""
        self._arrays: _Arrays | None = None
        self._walked = 0  # pods, by wide queries since the last change

    def add(self, pod: Pod) -> None:
        self.forget()
        label_set = pod.label_set
        self._size += pod.uid not in self._members[label_set]
        if self._members.add(label_set, pod.uid, pod):
            self._by_namespace.add(label_set.namespace, label_set, None)
            for key, value in label_set.labels.items():
                if key not in self._by_label:
                    self._by_label[key] = MultiMap()
                self._by_label[key].add(value, label_set, None)

    def remove(self, pod: Pod) -> None:
        self.forget()
        label_set = pod.label_set
        self._size -= 1
        if self._members.discard(label_set, pod.uid):
            self._by_namespace.discard(label_set.namespace, label_set)
            for key, value in label_set.labels.items():
                if self._by_label[key].discard(value, label_set) and not self._by_label[key]:
                    del self._by_label[key]

    def members(self, pods: PodSet) -> Iterator[Pod]:
        queries = self._queries(pods)
        if arrays := self._arrays_for(queries):
            return compress(arrays.pods, arrays.matching(queries, pods.with_terminating).tolist())
        return self._walk(queries, pods.with_terminating)

    def rows(self, pods: PodSet) -> Rows:
        """The row of each member."""
        queries = self._queries(pods)
        if arrays := self._arrays_for(queries):
            return arrays.rows.compress(arrays.matching(queries, pods.with_terminating))
        names = map(attrgetter("node_name"), self._walk(queries, pods.with_terminating))
        return np.fromiter(map(self._row_of.__getitem__, names), np.intp)

    def _arrays_for(self, queries: list[_Query]) -> _Arrays | None:
        """They are built once walking has cost about as much as building them does."""
        by_label_set = self._members.by_key
        pods = sum(
            sum(
                len(by_label_set[each]) for bucket in query.conditions[0].buckets for each in bucket
            )
            if query.most <= _FEW
            else query.most * self._size // len(by_label_set)
            for query in queries
        )
        if pods < WIDE:
            return None
        # Narrowing down by one condition costs a label set about an eighth of what a pod does.
        self._walked += pods + sum(query.most * len(query.conditions) for query in queries) // 8
        if self._arrays is None and self._walked > 2 * self._size:
            self._arrays = _Arrays(by_label_set, self._row_of)
        return self._arrays

    def _walk(self, queries: list[_Query], with_terminating: bool) -> Iterator[Pod]:
        found: Iterable[LabelSet] = dict.fromkeys(chain.from_iterable(map(self._matching, queries)))
        pods = chain.from_iterable(map(dict.values, map(self._members.by_key.__getitem__, found)))
        return pods if with_terminating else filterfalse(attrgetter("terminating"), pods)

    def _matching(self, query: _Query) -> list[LabelSet]:
        first, *others = query.conditions
        found = list(chain.from_iterable(first.buckets))
        for condition in others:
            if len(found) <= _FEW:
                pods = PodSet(tuple(query.selectors))
                return [each for each in found if pods.includes(each, self._namespaces)]
            found = condition.keep(found)
        return found

    def _queries(self, pods: PodSet) -> list[_Query]:
        """A pod is a member if it matches any of them."""
        if pods.needs_all:
            return [self._query(pods.selectors)]
        return [self._query([selector]) for selector in pods.selectors]

    def _query(self, selectors: Sequence[PodSelector]) -> _Query:
        conditions = [self._in_namespaces(selector) for selector in selectors]
        conditions += [self._meeting(r) for selector in selectors for r in selector.labels]
        everything = len(self._members.by_key)

        def admitted(condition: _Condition) -> int:
            """At most. Adding up many buckets would be a walk in itself."""
            if not condition.inside:
                return everything + 1
            return sum(map(len, condition.buckets)) if len(condition.buckets) < WIDE else everything

        conditions.sort(key=admitted)
        return _Query(selectors, conditions, admitted(conditions[0]))

    def _in_namespaces(self, selector: PodSelector) -> _Condition:
        by_namespace, wanted = self._by_namespace.by_key, selector.namespace_selector
        name = selector.namespaces, wanted
        if wanted == ():
            return _Condition(name, [self._members.by_key])
        names = set(selector.namespaces)
        if wanted:
            names.update(n for n in by_namespace if matches(wanted, self._namespaces.get(n, {})))
        return _Condition(name, [by_namespace[n] for n in sorted(names) if n in by_namespace])

    def _meeting(self, requirement: Requirement) -> _Condition:
        key, operator = requirement.key, requirement.operator
        by_value = self._by_label[key].by_key if key in self._by_label else {}
        if operator in ("Exists", "DoesNotExist"):
            return _Condition(requirement, by_value.values(), operator == "Exists")
        buckets = [by_value[value] for value in sorted(requirement.values) if value in by_value]
        return _Condition(requirement, buckets, operator == "In")
