"""How many pods of a set are on each node: built once from the index, then kept current."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.cache.index import SelectorIndex
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cache.pod_index import PodIndex
from spread_scheduler.cache.pod_index import PodSet as PodSet
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Labels

# At 5,000 nodes this many dense rows take 20 MB. The least recently used is dropped.
KEPT_COUNTS = 512
# One pod with many terms must not push out the counts of all the others.
NEW_COUNTS_A_DECISION = 32
# A count that nobody reads is dropped once keeping it current has cost more than building it:
# one test for each of its pods and selectors, and this many.
_SPARE_TESTS = 1000


@dataclass(slots=True)
class _Count:
    per_node: Numbers
    requirements: int
    budget: int
    spent: int = 0  # tests of requirements since it was last read


class Counts:
    def __init__(self, nodes: NodeTable, namespaces: Mapping[str, Labels]) -> None:
        self._nodes = nodes
        self._namespaces = namespaces
        self._pods = PodIndex(namespaces, nodes.row_of)
        self._size = 0
        self.forget()

    def forget(self) -> None:
        self._pods.forget()
        self._counts: OrderedDict[PodSet, _Count] = OrderedDict()
        self._sets: SelectorIndex[PodSet] = SelectorIndex()
        self._may_keep = NEW_COUNTS_A_DECISION

    def begin_decision(self) -> None:
        self._may_keep = NEW_COUNTS_A_DECISION

    def namespaces_changed(self) -> None:
        self._pods.forget()
        for pods in list(self._counts):
            if any(selector.namespace_selector for selector in pods.selectors):
                self._drop(pods)

    def _drop(self, pods: PodSet) -> None:
        del self._counts[pods]
        self._sets.discard(pods)

    def _follow_table(self) -> None:
        if self._size != self._nodes.size:
            self._size = self._nodes.size
            self.forget()

    def add(self, pod: Pod, row: int) -> None:
        self._pods.add(pod)
        self._adjust(pod, row, 1)

    def remove(self, pod: Pod, row: int) -> None:
        self._pods.remove(pod)
        self._adjust(pod, row, -1)

    def refresh(self, pod: Pod) -> None:
        """Takes a newer record of a pod that counts as it did."""
        self._pods.add(pod)

    def _adjust(self, pod: Pod, row: int, by: int) -> None:
        self._follow_table()
        for pods in self._sets.near(pod.label_set):
            count = self._counts[pods]
            count.spent += count.requirements
            counted = pods.with_terminating or not pod.terminating
            if count.spent > count.budget:
                self._drop(pods)
            elif counted and pods.includes(pod.label_set, self._namespaces):
                count.per_node[row] += by

    def members(self, pods: PodSet) -> Iterator[Pod]:
        return self._pods.members(pods)

    def per_node(self, pods: PodSet) -> Numbers:
        """Do not modify the result. Pods on a node that does not exist are not counted."""
        self._follow_table()
        if count := self._counts.get(pods):
            self._counts.move_to_end(pods)
            counts, count.spent = count.per_node, 0
        else:
            counts = self._build(pods)
        nodes = self._nodes
        return counts if len(nodes.row_of) == len(nodes) else counts * nodes.present

    def _build(self, pods: PodSet) -> Numbers:
        rows = self._pods.rows(pods)
        counts = np.bincount(rows, minlength=self._size).astype(np.float64)
        if self._may_keep:
            self._may_keep -= 1
            if len(self._counts) >= KEPT_COUNTS:
                self._drop(next(iter(self._counts)))
            requirements = sum(len(selector.labels) or 1 for selector in pods.selectors)
            budget = _SPARE_TESTS + len(rows) * len(pods.selectors)
            self._counts[pods] = _Count(counts, requirements, budget)
            self._sets.add(pods, pods.selectors, pods.needs_all)
        return counts
