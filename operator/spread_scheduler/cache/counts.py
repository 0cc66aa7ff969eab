"""How many pods of a set are on each node: built once from the index, then kept current."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.cache.index import PodIndex, SelectorIndex
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.model.selectors import Labels, PodSelector, Value

# At 5,000 nodes this many dense rows take 20 MB. The least recently used is dropped.
KEPT_COUNTS = 512


class PodSet(Value):
    """The placed pods that all of these selectors match, or else any of them."""

    selectors: tuple[PodSelector, ...]
    needs_all: bool = True
    with_terminating: bool = False

    def includes(self, label_set: LabelSet, namespaces: Mapping[str, Labels]) -> bool:
        for selector in self.selectors:
            if (
                selector.selects(label_set.namespace, label_set.labels, namespaces)
                != self.needs_all
            ):
                return not self.needs_all
        return self.needs_all


class Counts:
    def __init__(self, nodes: NodeTable, namespaces: Mapping[str, Labels]) -> None:
        self._nodes = nodes
        self._namespaces = namespaces
        self._pods = PodIndex()
        self._size = 0
        self.forget()

    def forget(self) -> None:
        self._counts: OrderedDict[PodSet, Numbers] = OrderedDict()
        self._sets: SelectorIndex[PodSet] = SelectorIndex()

    def _follow_table(self) -> None:
        if self._size != self._nodes.size:
            self._size = self._nodes.size
            self.forget()

    def add(self, pod: Pod, row: int) -> None:
        self._pods.add(pod)
        self._adjust(pod, row, 1)

    def remove(self, pod: Pod, row: int) -> None:
        self._pods.discard(pod)
        self._adjust(pod, row, -1)

    def refresh(self, pod: Pod) -> None:
        """Takes a newer record of a pod that counts as it did."""
        self._pods.add(pod)

    def _adjust(self, pod: Pod, row: int, by: int) -> None:
        self._follow_table()
        for pods in self._sets.near(pod.label_set):
            counted = pods.with_terminating or not pod.terminating
            if counted and pods.includes(pod.label_set, self._namespaces):
                self._counts[pods][row] += by

    def members(self, pods: PodSet) -> Iterator[Pod]:
        for label_set in self._pods.near(pods.selectors, pods.needs_all):
            if pods.includes(label_set, self._namespaces):
                for pod in self._pods.members(label_set):
                    if pods.with_terminating or not pod.terminating:
                        yield pod

    def per_node(self, pods: PodSet) -> Numbers:
        """Do not modify the result. Pods on a node that does not exist are not counted."""
        self._follow_table()
        counts = self._counts.get(pods)
        if counts is None:
            counts = self._build(pods)
        else:
            self._counts.move_to_end(pods)
        nodes = self._nodes
        return counts if len(nodes.row_of) == len(nodes) else counts * nodes.present

    def _build(self, pods: PodSet) -> Numbers:
        if len(self._counts) >= KEPT_COUNTS:
            self._sets.discard(self._counts.popitem(last=False)[0])
        rows = np.array([self._nodes.row_of[pod.node_name] for pod in self.members(pods)], np.intp)
        counts = self._counts[pods] = np.bincount(rows, minlength=self._size).astype(np.float64)
        self._sets.add(pods, pods.selectors, pods.needs_all)
        return counts
