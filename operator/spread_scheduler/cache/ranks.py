"""The ranks that a ReplicaSet's pods hold in each zone.

A pod takes the lowest rank free in its zone, and its deletion cost falls as the rank grows. The
ReplicaSet controller removes the cheapest pods first, so it takes one from each zone in turn.
"""

from collections import Counter

from spread_scheduler.cache.counts import Counts, PodSet
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import OWNER, owned_by


class Held:
    """The ranks of one ReplicaSet in one zone."""

    def __init__(self) -> None:
        self._holders: Counter[int] = Counter()
        self.lowest_free = 0

    def adjust(self, rank: int, by: int) -> None:
        self._holders[rank] += by
        if not self._holders[rank]:
            self.lowest_free = min(self.lowest_free, rank)
        while self._holders[self.lowest_free]:
            self.lowest_free += 1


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
        zones = self._by_owner.get((pod.namespace, pod.label_set.labels.get(OWNER)))
        if zones is not None:
            self._note(zones, pod, by)

    def _note(self, zones: dict[int, Held], pod: Pod, by: int) -> None:
        if pod.rank is not None and not pod.terminating and pod.node_name in self._nodes.by_name:
            zone = int(self._nodes.zones.domains[self._nodes.row_of[pod.node_name]])
            zones.setdefault(zone, Held()).adjust(pod.rank, by)

    def lowest_free(self, namespace: str, owner_uid: str) -> list[int]:
        """By zone."""

        def build() -> dict[int, Held]:
            zones: dict[int, Held] = {}
            for pod in self._counts.members(PodSet((owned_by(namespace, owner_uid),))):
                self._note(zones, pod, 1)
            return zones

        self._follow_table()
        held = self._by_owner.get_or_build((namespace, owner_uid), build)
        return [held[z].lowest_free if z in held else 0 for z in range(self._nodes.zones.size)]
