"""A ReplicaSet's removal order: each pod has a rank, and a deletion cost of minus that rank.

Where every level nests in those above, each domain of the first level counts its ranks from 0, and
the controller may take the pods of one rank in any order. Where a level cuts across another, that
order matters too, so the ranks run through the whole ReplicaSet.
"""

from functools import cached_property

import numpy as np

from spread_scheduler.cache.arrays import Numbers, Rows
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.order import LARGEST_ORDERED, misfit


def takes_a_rank(group: SpreadGroup) -> bool:
    wanted = group.settings.even_scale_down and group.selectors != "none"
    return wanted and group.owner_kind == "ReplicaSet"


class FreeRanks:
    """The rank that a new pod would take on each node."""

    def __init__(self, group: SpreadGroup) -> None:
        owner, first = group.pod.label_set.owner, group.levels[0]
        assert owner is not None
        self._group = group
        self.by_domain = all(level.nested for level in group.levels)
        self._domains: Rows = first.domains if self.by_domain else np.zeros_like(first.domains)
        scope = first.key if self.by_domain else None
        self._held = group.cluster.ranks.held(group.pod.namespace, owner.uid, scope, self._domains)

    def on(self, row: int) -> int:
        held = self._held.get(self._domains.item(row))
        return held.lowest_free if held else 0

    @cached_property
    def lowest_free(self) -> Numbers:
        """By domain of the first level."""
        ranks = np.zeros(self._group.levels[0].size)
        ranks[list(self._held)] = [held.lowest_free for held in self._held.values()]
        return ranks

    @cached_property
    def fills_a_gap(self) -> bool:
        """Without a gap the pod comes last, where the emptiest domain is the right one anyway."""
        per_node = self._group.per_node
        has_gap = self.by_domain and any(held.has_gap for held in self._held.values())
        return has_gap and per_node is not None and per_node.sum() <= LARGEST_ORDERED

    def misfit(self, level: Level) -> list[Numbers]:
        """By domain of a lower level, how badly the free rank would suit it."""
        group = self._group
        owner = group.pod.label_set.owner
        ranked = [
            (row, pod.rank)
            for row, pod in zip(group.rows, group.pods, strict=True)
            if pod.rank is not None and pod.label_set.owner == owner
        ]
        rows, ranks = np.array(ranked, np.int64).reshape(-1, 2).T
        free = self.lowest_free.take(self._domains[rows]).astype(np.int64)
        return misfit(level, rows, ranks, free)
