"""The ranks that a ReplicaSet's pods hold in each domain, kept current as pods come and go."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from spread_scheduler.cache.arrays import Rows
from spread_scheduler.cache.counts import Counts, PodSet
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import OWNER, owned_by

# A cost that is set to the value it has is no change that we could see. So ours begin beyond the
# small numbers that people type.
FIRST_RANK = 11


class Held:
    """The ranks of one ReplicaSet in one domain."""

    def __init__(self) -> None:
        self._holders: Counter[int] = Counter()
        self.lowest_free = FIRST_RANK

    @property
    def has_gap(self) -> bool:
        return len(self._holders) > self.lowest_free - FIRST_RANK

    def adjust(self, rank: int, by: int) -> None:
        self._holders[rank] += by
        if not self._holders[rank]:
            del self._holders[rank]
            if rank >= FIRST_RANK:
                self.lowest_free = min(self.lowest_free, rank)
        while self.lowest_free in self._holders:
            self.lowest_free += 1


@dataclass(slots=True)
class HeldRanks:
    """Those of one ReplicaSet, and the costs that others have given its pods."""

    scope: Hashable
    domains: Rows  # as they were at `version` of the node table
    version: int
    by_domain: dict[int, Held] = field(default_factory=dict)
    ranked: dict[str, tuple[int, int]] = field(default_factory=dict)  # rank and row, by pod
    foreign_costs: Counter[int] = field(default_factory=Counter)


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

    def _note(self, kept: HeldRanks, pod: Pod, by: int) -> None:
        if pod.terminating or pod.node_name not in self._nodes.by_name:
            return
        if pod.foreign_cost is not None:
            kept.foreign_costs[pod.foreign_cost] += by
            if not kept.foreign_costs[pod.foreign_cost]:
                del kept.foreign_costs[pod.foreign_cost]
        elif pod.rank is not None:
            row = self._nodes.row_of[pod.node_name]
            if by > 0:
                kept.ranked[pod.uid] = pod.rank, row
            else:
                kept.ranked.pop(pod.uid, None)
            domain = kept.domains.item(row)
            if domain not in kept.by_domain:
                kept.by_domain[domain] = Held()
            kept.by_domain[domain].adjust(pod.rank, by)

    def held(self, namespace: str, owner_uid: str, scope: Hashable, domains: Rows) -> HeldRanks:
        """`domains` has each node's, and `scope` names that way of grouping nodes."""

        def build() -> HeldRanks:
            kept = HeldRanks(scope, domains, self._nodes.version)
            for pod in self._counts.members(PodSet((owned_by(namespace, owner_uid),))):
                self._note(kept, pod, 1)
            return kept

        owner = namespace, owner_uid
        kept = self._by_owner.get(owner)
        if kept and not (kept.scope == scope and self._carry_over(kept, domains)):
            del self._by_owner[owner]
        return self._by_owner.get_or_build(owner, build)

    def _carry_over(self, kept: HeldRanks, domains: Rows) -> bool:
        """Takes the present domains, unless one of the ReplicaSet's own nodes has changed its."""
        if kept.version != self._nodes.version:
            rows = np.fromiter(map(itemgetter(1), kept.ranked.values()), np.intp)
            if not np.array_equal(kept.domains[rows], domains[rows]):
                return False
            kept.domains, kept.version = domains, self._nodes.version
        return True


def _owner(pod: Pod) -> tuple[str, str | None]:
    return pod.namespace, pod.label_set.labels.get(OWNER)
