"""A row for each node, and the columns and remembered results that must follow its changes.

A row belongs to a name, and is kept while the node exists or any pod is on it. So a node can be
deleted and recreated under its pods, and a pod can arrive before its node.

Whatever takes a walk over the nodes to build is a grouping, or their order by name. A node's change
updates its own row in those. Other results are a few array operations on them, and are dropped.
"""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from msgspec.structs import astuple, replace

from spread_scheduler.cache.arrays import Columns, Mask, Numbers, Rows, Sums
from spread_scheduler.cache.images import Images
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.offers import Offers
from spread_scheduler.cache.row_memo import RowMemo
from spread_scheduler.cache.topology import Grouping
from spread_scheduler.model.node import Node
from spread_scheduler.model.selectors import NodeSelector

T = TypeVar("T")
G = TypeVar("G", bound=Grouping[Any])


class NodeRows:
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
        self.images = Images(self.by_row)
        self.offers = Offers(on_change=self._memo.clear)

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
        self.images.forget_columns()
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
        self.images.swap(old.images if old else {}, node.images if node else {}, row)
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


def _shape(node: Node) -> tuple[object, ...]:
    """Every field but those that change often, and on which no remembered result depends."""
    return astuple(replace(node, allocatable={}, images={}))
