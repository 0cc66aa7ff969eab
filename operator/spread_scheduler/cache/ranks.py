"""The ranks that a ReplicaSet's pods hold in each domain, kept current as pods come and go."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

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


class _Kept(NamedTuple):
    scope: Hashable
    domains: Rows
    by_domain: dict[int, Held]


class Ranks:
    def __init__(self, nodes: NodeTable, counts: Counts) -> None:
        self._nodes = nodes
        self._counts = counts
        self._by_owner = LRUCache(512)
        self._version = nodes.version

    def _follow_table(self) -> None:
        if self._version != self._nodes.version:
            self._version = self._nodes.version
            self._by_owner.clear()

    def adjust(self, pod: Pod, by: int) -> None:
        self._follow_table()
        if kept := self._by_owner.get((pod.namespace, pod.label_set.labels.get(OWNER))):
            self._note(kept, pod, by)

    def _note(self, kept: _Kept, pod: Pod, by: int) -> None:
        if pod.rank is not None and not pod.terminating and pod.node_name in self._nodes.by_name:
            domain = int(kept.domains[self._nodes.row_of[pod.node_name]])
            kept.by_domain.setdefault(domain, Held()).adjust(pod.rank, by)

    def held(
        self, namespace: str, owner_uid: str, scope: Hashable, domains: Rows
    ) -> dict[int, Held]:
        """By domain. `domains` has each node's, and `scope` names that way of grouping nodes."""

        def build() -> _Kept:
            kept = _Kept(scope, domains, {})
            for pod in self._counts.members(PodSet((owned_by(namespace, owner_uid),))):
                self._note(kept, pod, 1)
            return kept

        self._follow_table()
        owner = namespace, owner_uid
        if owner in self._by_owner and self._by_owner[owner].scope != scope:
            del self._by_owner[owner]
        return self._by_owner.get_or_build(owner, build).by_domain
