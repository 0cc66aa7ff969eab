"""What placed pods hold apart from resources: ports, disks, claims, and terms about others."""

from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.cache.index import SelectorIndex
from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.model.selectors import Labels
from spread_scheduler.model.storage import DiskName
from spread_scheduler.model.template import ANY_ADDRESS, Term

# The row of each pod that holds something, by the pod's uid.
Holders = Mapping[str, int]


class Exclusives:
    """Things that some other pods cannot have at the same time."""

    def __init__(self) -> None:
        self._holders: MultiMap[Hashable, str, int] = MultiMap()

    @staticmethod
    def _held(pod: Pod) -> Iterator[Hashable]:
        for port in pod.template.host_ports:
            yield "port", port.protocol, port.port, port.address
            yield "port", port.protocol, port.port
        if pod.mounts:
            yield from (("disk", disk, shared) for disk, shared in pod.mounts.disks)
            yield from (("claim", pod.namespace, claim) for claim in pod.mounts.claims)

    def add(self, pod: Pod, row: int) -> None:
        for key in self._held(pod):
            self._holders.add(key, pod.uid, row)

    def remove(self, pod: Pod) -> None:
        for key in self._held(pod):
            self._holders.discard(key, pod.uid)

    def of_port(self, protocol: str, port: int, address: str) -> Holders:
        if address == ANY_ADDRESS:
            return self._holders["port", protocol, port]
        return {
            **self._holders["port", protocol, port, address],
            **self._holders["port", protocol, port, ANY_ADDRESS],
        }

    def of_disk(self, disk: DiskName, shared: bool) -> Holders:
        return self._holders["disk", disk, shared]

    def of_claim(self, namespace: str, name: str) -> Holders:
        return self._holders["claim", namespace, name]


class RunningTerms:
    """The terms of placed pods. Replicas share a term, so it is matched once for them all."""

    def __init__(self, nodes: NodeTable, namespaces: Mapping[str, Labels]) -> None:
        self._nodes = nodes
        self._namespaces = namespaces
        self._holders: MultiMap[Term, str, int] = MultiMap()
        self._index: SelectorIndex[Term] = SelectorIndex()

    def add(self, terms: tuple[Term, ...], uid: str, row: int) -> None:
        for term in terms:
            if self._holders.add(term, uid, row):
                self._index.add(term, [term.pods])

    def remove(self, terms: tuple[Term, ...], uid: str) -> None:
        for term in terms:
            if self._holders.discard(term, uid):
                self._index.discard(term)

    def selecting(self, label_set: LabelSet) -> Iterator[tuple[Term, Holders]]:
        for term in self._index.near(label_set):
            if term.pods.selects(label_set.namespace, label_set.labels, self._namespaces):
                yield term, self._holders[term]

    def around(self, label_set: LabelSet) -> Numbers | None:
        """For each node, the summed weight of the terms that select such a pod and whose holder
        is in its domain. None if no term selects it."""
        by_key: dict[str, tuple[list[int], list[int]]] = {}
        for term, holders in self.selecting(label_set):
            rows, weights = by_key.setdefault(term.topology_key, ([], []))
            rows += holders.values()
            weights += [term.weight] * len(holders)
        if not by_key:
            return None
        total = np.zeros(self._nodes.size)
        for key, (rows, weights) in by_key.items():
            if self._nodes.has_label(key):
                on_node = np.bincount(rows, weights, len(total)).astype(np.float64, copy=False)
                total += self._nodes.topology(key).around(on_node)
        return total
