"""The node table: which nodes have a label, match a selector or are tainted, as columns."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import islice

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows
from spread_scheduler.cache.node_rows import NodeRows
from spread_scheduler.cache.topology import Grouping, Topology
from spread_scheduler.model import api, taints
from spread_scheduler.model.node import ZONE, Node
from spread_scheduler.model.selectors import AllOf, NodeSelector, Selector, admits


class NodeTable(NodeRows):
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
        alike = self._grouping("taints", Grouping[tuple[api.Taint, ...]], lambda node: node.taints)
        by_domain = [sum(map(counted, each or ())) for each in alike.names]
        return np.array(by_domain, np.float64).take(alike.domains)

    def tainted(self, tolerations: tuple[api.Toleration, ...], lasting: bool = False) -> Mask:
        """The nodes with a taint that keeps such a pod off; with `lasting`, by design."""

        def keeps_off(taint: api.Taint) -> bool:
            return taints.keeps_off(taint, tolerations) and not (
                lasting and taints.is_passing(taint)
            )

        return self.memo(
            ("tainted", tolerations, lasting), lambda: self._count_taints(keeps_off) > 0
        )

    @property
    def has_soft_taints(self) -> bool:
        soft = partial(taints.discourages, tolerations=())
        return self.memo("soft taints", lambda: bool(self._count_taints(soft).any()))

    def discouraging_taints(self, tolerations: tuple[api.Toleration, ...]) -> Numbers:
        def discourages(taint: api.Taint) -> bool:
            return taint.key != taints.UNNEEDED and taints.discourages(taint, tolerations)

        return self.memo(("discouraging", tolerations), lambda: self._count_taints(discourages))

    @property
    def in_transition(self) -> Mask:
        """The nodes that are starting, in trouble, cordoned or being removed."""
        passing = self.memo("passing", lambda: self._count_taints(taints.is_passing))
        return self.cordoned | (passing > 0)

    def unneeded(self, tolerations: tuple[api.Toleration, ...]) -> Numbers:
        """1 for a node that the cluster autoscaler would like to remove."""

        def marks(taint: api.Taint) -> bool:
            return taint.key == taints.UNNEEDED and taints.discourages(taint, tolerations)

        return self.memo(("unneeded", tolerations), lambda: self._count_taints(marks))
