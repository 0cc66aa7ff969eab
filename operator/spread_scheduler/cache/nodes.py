"""The node table: a row for each node, and whatever follows from the nodes alone.

A row belongs to a name, and is kept while the node exists or any pod is on it. So a node can be
deleted and recreated under its pods, and a pod can arrive before its node.

Whatever takes a walk over the nodes to build is a grouping, or their order by name. A node's change
updates its own row in those. Other results are a few array operations on them, and are dropped.
"""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import islice
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from msgspec.structs import astuple, replace

from spread_scheduler.cache.arrays import Columns, Mask, Numbers, Rows, Sums
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.row_memo import RowMemo
from spread_scheduler.cache.topology import Grouping, Topology
from spread_scheduler.model import api
from spread_scheduler.model.node import ZONE, Node, tolerated
from spread_scheduler.model.selectors import AllOf, NodeSelector, Selector, admits

T = TypeVar("T")
G = TypeVar("G", bound=Grouping[Any])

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
        self._columns: dict[int, Columns | Sums] = {}  # by their id
        self.allocatable = self.sums(common=("pods", "cpu", "memory"))
        self._label_nodes: Counter[str] = Counter()  # by key
        self._groupings = LRUCache(128)  # each with the function that gives a node's value
        self._by_name_order: tuple[list[str], Rows] | None = None
        self._changed_rows: deque[int] = deque(maxlen=16)  # one for each of the last versions
        self.usage_memo = RowMemo()  # for what follows from a node's resources and their use
        self._unit_shares: dict[str, Numbers] = {}
        self._memo = LRUCache(512)
        self._rows_matching: dict[NodeSelector | None, tuple[int, Rows]] = {}  # with a version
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
        columns = Columns(self.size, fill)
        self._columns[id(columns)] = columns
        return columns

    def sums(self, common: Iterable[str] = ()) -> Sums:
        sums = Sums(self.size, common)
        self._columns[id(sums)] = sums
        return sums

    def drop_sums(self, sums: Sums) -> None:
        del self._columns[id(sums)]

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
        for columns in self._columns.values():
            columns.grow(self.size)
        self._image_memo.clear()
        self._unit_shares.clear()
        self._groupings.clear()
        self.usage_memo.clear()
        self._by_name_order = None
        self.forget_results()

    def forget_results(self) -> None:
        self.version += 1
        self._memo.clear()
        self._changed_rows.clear()
        self._rows_matching.clear()

    def set(self, name: str, node: Node | None) -> bool:
        """True if the change could alter where a pod fits."""
        old = self.by_name.get(name)
        if node == old:
            return False
        row = self.claim_row(name)
        self.by_row[row] = node
        self.present[row] = node is not None
        if node is None:
            del self.by_name[name]
        else:
            self.by_name[name] = node
        self._unit_shares.clear()
        self.usage_memo.changed(row)
        self.allocatable.add(node.allocatable if node else {}, row, 1)
        self.allocatable.add(old.allocatable if old else {}, row, -1)
        self._swap_images(old.images if old else {}, node.images if node else {}, row)
        if old and node and _shape(old) == _shape(node):
            return old.allocatable != node.allocatable
        self._reshape(row, old, node)
        return True

    def _reshape(self, row: int, old: Node | None, new: Node | None) -> None:
        self._label_nodes.update(new.labels.keys() if new else ())
        for key in old.labels if old else ():
            self._label_nodes[key] -= 1
            if not self._label_nodes[key]:
                del self._label_nodes[key]
        for grouping, value_of in self._groupings.values():
            grouping.move(row, value_of(new) if new else None)
        if self._by_name_order:
            names, order = self._by_name_order
            if old and not new:
                del names[order[row]]
                order -= order > order[row]
            elif new and not old:
                names.insert(place := bisect_left(names, new.name), new.name)
                order += order >= place
                order[row] = place
        self.version += 1
        self._changed_rows.append(row)
        self._memo.clear()

    def unit_share(self, resource: str) -> Numbers:
        """The share of each node that one unit of a resource is, or 0 where the node has none."""
        if resource not in self._unit_shares:
            amounts = self.allocatable.read(resource)
            self._unit_shares[resource] = (amounts > 0) / np.maximum(amounts, 1)
        return self._unit_shares[resource]

    def _swap_images(self, old: dict[str, int], new: dict[str, int], row: int) -> None:
        self._image_nodes.update(new.keys())
        self._image_nodes.subtract(old.keys())
        for image, _ in old.items() ^ new.items():
            if image in self._image_memo:
                self._image_memo[image][row] = new.get(image, 0)
            if not self._image_nodes[image]:
                del self._image_nodes[image]

    def image_bytes(self, image: str) -> Numbers | None:
        """The image's size on each node, times the number of nodes that have it."""
        if image not in self._image_nodes:
            return None
        sizes: Numbers = self._image_memo.get_or_build(
            image,
            lambda: np.array([n.images.get(image, 0) if n else 0 for n in self.by_row], float),
        )
        return sizes * self._image_nodes[image]

    def memo(self, key: Hashable, build: Callable[[], T]) -> T:
        """Keeps a result until a node's labels, taints or presence change. Do not modify it."""
        return self._memo.get_or_build(key, build)

    def _grouping(
        self, key: Hashable, kind: Callable[[list[Any]], G], value_of: Callable[[Node], Any]
    ) -> G:
        """Kept current, in place. `value_of` must not read allocatable resources or images."""
        return self._groupings.get_or_build(
            key, lambda: (kind([value_of(n) if n else None for n in self.by_row]), value_of)
        )[0]

    @property
    def name_order(self) -> Rows:
        """For each node, its place among the names."""
        if self._by_name_order is None:
            names, order = sorted(self.by_name), np.zeros(self.size, np.intp)
            order[[self.row_of[name] for name in names]] = np.arange(len(names))
            self._by_name_order = names, order
        return self._by_name_order[1]

    @property
    def cordoned(self) -> Mask:
        return self.where("cordoned", lambda node: node.cordoned)

    def where(self, key: Hashable, test: Callable[[Node], bool]) -> Mask:
        """The nodes that pass a test, which must not read allocatable resources or images."""
        return self._grouping(("where", key), Grouping[bool], lambda n: test(n) or None).labelled

    @property
    def zones(self) -> Topology:
        return self.topology(ZONE)

    def has_label(self, key: str) -> bool:
        return key in self._label_nodes

    def topology(self, key: str) -> Topology:
        """Valid until a node's labels change."""
        if key not in self._label_nodes:  # pods can name any number of these
            return self._grouping("no label", Topology, lambda node: None)
        return self._grouping(("label", key), Topology, lambda node: node.labels.get(key))

    def joint_topology(self, keys: Iterable[str]) -> Topology:
        """Nodes share a domain when they have every one of these labels, and agree on all."""
        ordered = sorted(set(keys))
        if missing := [key for key in ordered if key not in self._label_nodes]:
            return self.topology(missing[0])

        def domain(node: Node) -> str | None:
            if any(key not in node.labels for key in ordered):
                return None
            return "\n".join(node.labels[key] for key in ordered)

        return self._grouping(("joint", *ordered), Topology, domain)

    def _matching(self, selector: NodeSelector) -> Mask:
        nodes = np.zeros(self.size, np.bool_)
        for term in selector:
            nodes |= self._meeting(term)
        return nodes

    def _meeting(self, term: Selector) -> Mask:
        nodes = self.present.copy()
        for requirement in term:
            if isinstance(requirement, AllOf):
                nodes &= self.memo(requirement, partial(self._meeting, requirement.parts))
            else:
                nodes &= self.topology(requirement.key).meeting(requirement)
        return nodes

    def matching(self, selector: NodeSelector | None) -> Mask:
        """The nodes that a selector admits. No selector admits them all."""
        if selector is None:
            return self.present
        return self.memo(("matching", selector), lambda: self._matching(selector))

    def rows_matching(self, selector: NodeSelector | None) -> Rows:
        """`matching` as a list, for selectors that are many and narrow, as local volumes' are."""
        version, rows = self._rows_matching.get(selector, (0, None))
        if rows is not None and version == self.version:
            return rows
        if rows is None or selector is None or self._may_differ(selector, rows, since=version):
            rows = np.flatnonzero(self.present if selector is None else self._matching(selector))
        self._rows_matching[selector] = self.version, rows
        return rows

    def _may_differ(self, selector: NodeSelector, rows: Rows, since: int) -> bool:
        """Whether a node that has changed since that version matched, or matches now."""
        if self.version - since > len(self._changed_rows) or len(rows) > 1:
            return True
        for row in islice(reversed(self._changed_rows), self.version - since):
            node = self.by_row[row]
            if [row] == rows.tolist() or (node and admits(selector, node.labels)):
                return True
        return False

    def _count_taints(self, counted: Callable[[api.Taint], bool]) -> Numbers:
        taints = self._grouping("taints", Grouping[tuple[api.Taint, ...]], lambda node: node.taints)
        by_domain = [sum(map(counted, each or ())) for each in taints.names]
        return np.array(by_domain, np.float64).take(taints.domains)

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

    @property
    def in_transition(self) -> Mask:
        """The nodes that are starting, in trouble, cordoned or being removed."""
        passing = self.memo(
            "passing", lambda: self._count_taints(lambda t: t.key in _PASSING_TAINTS)
        )
        return self.cordoned | (passing > 0)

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
