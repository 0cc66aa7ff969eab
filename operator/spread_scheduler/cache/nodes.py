"""The node table: a row for each node, and whatever follows from the nodes alone.

A row belongs to a name, and is kept while the node exists or any pod is on it. So a node can be
deleted and recreated under its pods, and a pod can arrive before its node.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import SupportsIndex, TypeVar

import numpy as np
from msgspec.structs import astuple, replace

from spread_scheduler.cache.arrays import Columns, Mask, Numbers, Rows
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.topology import Topology
from spread_scheduler.model import api
from spread_scheduler.model.node import ZONE, Node, tolerated
from spread_scheduler.model.selectors import NodeSelector, Selector

T = TypeVar("T")

_FILTERING = ("NoSchedule", "NoExecute")
# Kubernetes and the autoscalers put these on a node that is starting, in trouble or leaving.
_PASSING_TAINTS = {
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "karpenter.sh/unregistered",
}
# The cluster autoscaler's soft taint on a node that it finds underused.
_UNNEEDED = "DeletionCandidateOfClusterAutoscaler"


class NodeTable:
    def __init__(self) -> None:
        self.by_name: dict[str, Node] = {}
        self.row_of: dict[str, int] = {}
        self.by_row: list[Node | None] = []
        self.present: Mask = np.zeros(0, np.bool_)
        self.version = 0  # changes with anything but allocatable resources and images
        self._spare_rows: list[int] = []
        self._columns: list[Columns] = []
        self.allocatable = self.columns()
        self._unit_shares: dict[str, Numbers] = {}
        self._memo = LRUCache(512)
        self._rows_matching: dict[NodeSelector | None, Rows] = {}
        self._image_nodes: Counter[str] = Counter()
        self._image_memo = LRUCache(256)

    def __len__(self) -> int:
        return len(self.by_name)

    @property
    def size(self) -> int:
        """The length of every column. Rows that hold no node are not `present`."""
        return len(self.by_row)

    def name(self, row: SupportsIndex) -> str:
        node = self.by_row[row]
        assert node is not None
        return node.name

    def mask_of(self, rows: Iterable[int]) -> Mask:
        nodes = np.zeros(self.size, np.bool_)
        nodes[np.fromiter(rows, np.intp)] = True
        return nodes

    def columns(self, fill: int = 0) -> Columns:
        self._columns.append(Columns(self.size, fill))
        return self._columns[-1]

    def drop_columns(self, columns: Columns) -> None:
        self._columns = [each for each in self._columns if each is not columns]

    def claim_row(self, name: str) -> int:
        row = self.row_of.get(name)
        if row is None:
            if not self._spare_rows:
                self._grow()
            row = self.row_of[name] = self._spare_rows.pop()
        return row

    def release_row(self, name: str) -> None:
        """To be called when no pod is on the node."""
        if name not in self.by_name and name in self.row_of:
            self._spare_rows.append(self.row_of.pop(name))

    def _grow(self) -> None:
        extra = self.size // 16 + 4
        self._spare_rows = list(reversed(range(self.size, self.size + extra)))
        self.by_row += [None] * extra
        self.present = np.concatenate([self.present, np.zeros(extra, np.bool_)])
        for columns in self._columns:
            columns.grow(self.size)
        self._image_memo.clear()
        self._unit_shares.clear()
        self._changed()

    def _changed(self) -> None:
        self.version += 1
        self._memo.clear()
        self._rows_matching.clear()

    def set(self, name: str, node: Node | None) -> bool:
        """True if the change could alter where a pod fits."""
        old = self.by_name.get(name)
        if node == old:
            return False
        row = self.claim_row(name)
        self.by_row[row] = node
        self.present[row] = node is not None
        self.allocatable.clear_row(row)
        self._unit_shares.clear()
        if node is None:
            del self.by_name[name]
        else:
            self.by_name[name] = node
            for resource, amount in node.allocatable.items():
                self.allocatable[resource][row] = amount
        self._swap_images(old.images if old else {}, node.images if node else {})
        if old and node and _shape(old) == _shape(node):
            return old.allocatable != node.allocatable
        self._changed()
        return True

    def unit_share(self, resource: str) -> Numbers:
        """The share of each node that one unit of a resource is, or 0 where the node has none."""
        if resource not in self._unit_shares:
            amounts = self.allocatable.read(resource)
            self._unit_shares[resource] = (amounts > 0) / np.maximum(amounts, 1)
        return self._unit_shares[resource]

    def _swap_images(self, old: dict[str, int], new: dict[str, int]) -> None:
        self._image_nodes.update(new.keys())
        self._image_nodes.subtract(old.keys())
        for image, _ in old.items() ^ new.items():
            self._image_memo.pop(image, None)
            if not self._image_nodes[image]:
                del self._image_nodes[image]

    def image_bytes(self, image: str) -> Numbers | None:
        """The image's size on each node, times the number of nodes that have it."""
        if image not in self._image_nodes:
            return None
        return self._image_memo.get_or_build(
            image,
            lambda: self._each(lambda n: n.images.get(image, 0)) * self._image_nodes[image],
        )

    def memo(self, key: Hashable, build: Callable[[], T]) -> T:
        """Keeps a result until a node's labels, taints or presence change. Do not modify it."""
        return self._memo.get_or_build(key, build)

    def _each(self, figure: Callable[[Node], float]) -> Numbers:
        return np.array([figure(node) if node else 0 for node in self.by_row], np.float64)

    @property
    def name_order(self) -> Rows:
        """For each row, its place among the names."""
        return self.memo(
            "order", lambda: np.argsort(np.argsort([n.name if n else "" for n in self.by_row]))
        )

    @property
    def cordoned(self) -> Mask:
        return self.where("cordoned", lambda node: node.cordoned)

    def where(self, key: Hashable, test: Callable[[Node], bool]) -> Mask:
        """The nodes that pass a test, which must not read allocatable resources or images."""
        return self.memo(key, lambda: self._each(test) > 0)

    @property
    def zones(self) -> Topology:
        return self.topology(ZONE)

    def topology(self, key: str) -> Topology:
        return self.memo(
            ("topology", key),
            lambda: Topology([node.labels.get(key) if node else None for node in self.by_row]),
        )

    def joint_topology(self, keys: Iterable[str]) -> Topology:
        """Nodes share a domain when they have every one of these labels, and agree on all."""
        ordered = sorted(set(keys))

        def domain(node: Node | None) -> str | None:
            if node is None or any(key not in node.labels for key in ordered):
                return None
            return "\n".join(node.labels[key] for key in ordered)

        return self.memo(("joint", *ordered), lambda: Topology(list(map(domain, self.by_row))))

    def _matching(self, selector: NodeSelector) -> Mask:
        nodes = np.zeros(self.size, np.bool_)
        for term in selector:
            nodes |= self._meeting(term)
        return nodes

    def _meeting(self, term: Selector) -> Mask:
        nodes = self.present.copy()
        for requirement in term:
            nodes &= self.topology(requirement.key).meeting(requirement)
        return nodes

    def matching(self, selector: NodeSelector | None) -> Mask:
        """The nodes that a selector admits. No selector admits them all."""
        if selector is None:
            return self.present
        return self.memo(("matching", selector), lambda: self._matching(selector))

    def rows_matching(self, selector: NodeSelector | None) -> Rows:
        """`matching` as a list, for selectors that are many and narrow, as local volumes' are."""
        rows = self._rows_matching.get(selector)
        if rows is None:
            nodes = self.present if selector is None else self._matching(selector)
            rows = self._rows_matching[selector] = np.flatnonzero(nodes)
        return rows

    def _count_taints(self, counted: Callable[[api.Taint], bool]) -> Numbers:
        def distinct() -> tuple[list[tuple[api.Taint, ...]], Rows]:
            seen: dict[tuple[api.Taint, ...], int] = {}
            kinds = [seen.setdefault(n.taints if n else (), len(seen)) for n in self.by_row]
            return list(seen), np.array(kinds, np.intp)

        taint_lists, kind_of_row = self.memo("taints", distinct)
        by_kind = [sum(map(counted, taints)) for taints in taint_lists]
        return np.array(by_kind, np.float64).take(kind_of_row)

    def tainted(self, tolerations: tuple[api.Toleration, ...], lasting: bool = False) -> Mask:
        """The nodes with a taint that keeps such a pod off; with `lasting`, by design."""

        def keeps_off(taint: api.Taint) -> bool:
            passing = lasting and taint.key in _PASSING_TAINTS
            return taint.effect in _FILTERING and not passing and not tolerated(taint, tolerations)

        return self.memo(
            ("tainted", tolerations, lasting), lambda: self._count_taints(keeps_off) > 0
        )

    def discouraging_taints(self, tolerations: tuple[api.Toleration, ...]) -> Numbers:
        def discourages(taint: api.Taint) -> bool:
            return taint.key != _UNNEEDED and _discourages(taint, tolerations)

        return self.memo(("discouraging", tolerations), lambda: self._count_taints(discourages))

    def unneeded(self, tolerations: tuple[api.Toleration, ...]) -> Numbers:
        """1 for a node that the cluster autoscaler would like to remove."""

        def marks(taint: api.Taint) -> bool:
            return taint.key == _UNNEEDED and _discourages(taint, tolerations)

        return self.memo(("unneeded", tolerations), lambda: self._count_taints(marks))


def _discourages(taint: api.Taint, tolerations: tuple[api.Toleration, ...]) -> bool:
    return taint.effect == "PreferNoSchedule" and not tolerated(taint, tolerations)


def _shape(node: Node) -> tuple[object, ...]:
    """Every field but those that change often, and on which no remembered result depends."""
    return astuple(replace(node, allocatable={}, images={}))
