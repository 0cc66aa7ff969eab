"""The ranks that a ReplicaSet's pods hold in each domain, kept current as pods come and go."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np

from spread_scheduler.cache.arrays import Rows
from spread_scheduler.cache.counts import Counts, PodSet
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import OWNER, owned_by


class Held:
    """The ranks of one ReplicaSet in one domain."""

    def __init__(self) -> None:
        self._holders: Counter[int] = Counter()
        self.lowest_free = 0

    @property
    def has_gap(self) -> bool:
        return len(self._holders) > self.lowest_free

    def adjust(self, rank: int, by: int) -> None:
        self._holders[rank] += by
        if not self._holders[rank]:
            del self._holders[rank]
            self.lowest_free = min(self.lowest_free, rank)
        while self.lowest_free in self._holders:
            self.lowest_free += 1


@dataclass(slots=True)
class _Kept:
    scope: Hashable
    domains: Rows  # as they were at `version` of the node table
    version: int
    by_domain: dict[int, Held] = field(default_factory=dict)
    rows: set[int] = field(default_factory=set)  # where a rank is held, or has been


class Ranks:
    def __init__(self, nodes: NodeTable, counts: Counts) -> None:
        self._nodes = nodes
        self._counts = counts
        self._by_owner = LRUCache(512)

    def forget(self) -> None:
        self._by_owner.clear()

    def forget_owners_of(self, pods: Iterable[Pod]) -> None:
        for pod in pods:
            self._by_owner.pop(_owner(pod), None)

    def adjust(self, pod: Pod, by: int) -> None:
        if kept := self._by_owner.get(_owner(pod)):
            if len(kept.domains) == self._nodes.size:
                self._note(kept, pod, by)
            else:
                self.forget()

    def _note(self, kept: _Kept, pod: Pod, by: int) -> None:
        if pod.rank is not None and not pod.terminating and pod.node_name in self._nodes.by_name:
            row = self._nodes.row_of[pod.node_name]
            kept.rows.add(row)
            domain = kept.domains.item(row)
            if domain not in kept.by_domain:
                kept.by_domain[domain] = Held()
            kept.by_domain[domain].adjust(pod.rank, by)

    def held(
        self, namespace: str, owner_uid: str, scope: Hashable, domains: Rows
    ) -> dict[int, Held]:
        """By domain. `domains` has each node's, and `scope` names that way of grouping nodes."""

        def build() -> _Kept:
            kept = _Kept(scope, domains, self._nodes.version)
            for pod in self._counts.members(PodSet((owned_by(namespace, owner_uid),))):
                self._note(kept, pod, 1)
            return kept

        owner = namespace, owner_uid
        kept = self._by_owner.get(owner)
        if kept and not (kept.scope == scope and self._carry_over(kept, domains)):
            del self._by_owner[owner]
        return self._by_owner.get_or_build(owner, build).by_domain

    def _carry_over(self, kept: _Kept, domains: Rows) -> bool:
        """Takes the present domains, unless one of the ReplicaSet's own nodes has changed its."""
        if kept.version != self._nodes.version:
            rows = np.fromiter(kept.rows, np.intp, len(kept.rows))
            if not np.array_equal(kept.domains[rows], domains[rows]):
                return False
            kept.domains, kept.version = domains, self._nodes.version
        return True


def _owner(pod: Pod) -> tuple[str, str | None]:
    return pod.namespace, pod.label_set.labels.get(OWNER)
