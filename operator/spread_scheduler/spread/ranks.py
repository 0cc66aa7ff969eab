"""A ReplicaSet's removal order: each pod has a rank, and a deletion cost of minus that rank.

Where nested levels alone decide the order, each domain of the first level counts its own ranks,
and the controller may take the pods of one rank in any order. Otherwise the ranks run through the
whole ReplicaSet, in the order of a `Replay`.
"""

import numpy as np
from propcache.api import cached_property

from spread_scheduler.cache.arrays import Numbers, Rows
from spread_scheduler.cache.ranks import FIRST_RANK
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.numbering import Numbering
from spread_scheduler.spread.order import LARGEST_ORDERED, disorder
from spread_scheduler.spread.replay import Replay
from spread_scheduler.spread.wishes import Source, Wishes


def takes_a_rank(group: SpreadGroup) -> bool:
    wanted = group.settings.even_scale_down and group.selectors != "none"
    return wanted and group.owner_kind == "ReplicaSet"


class RemovalOrder:
    """That of the ReplicaSet of one pod, as its ranks stand."""

    def __init__(self, wishes: Wishes) -> None:
        group = wishes.group
        owner, first = group.pod.label_set.owner, group.levels[0]
        assert owner is not None
        self._wishes, self._group, self._domains = wishes, group, first.domains
        self._held = group.cluster.ranks.held(
            group.pod.namespace, owner.uid, first.key, first.domains
        )
        costs, members = self._held.foreign_costs, group.per_node
        pods = int(members.sum()) + 1 if costs and members is not None else 0
        self.numbering = Numbering.beside(costs, pods)

    @cached_property
    def goes_by_levels(self) -> bool:
        """Whether neither a wish nor somebody else's pod or cost has a say in it."""
        wishes, costs = self._wishes, self._held.foreign_costs
        # A level compares hosts within each zone, but the spec's wish compares all of them.
        in_spec = (each for each in wishes.spreading if each.source is not Source.ANNOTATION)
        if any(each.level is not self._group.levels[0] for each in in_spec):
            return False
        return (
            not (wishes.has_preferences or self._group.grouped_by or self.numbering.gives_way)
            and all(cost < 0 for cost in costs)
            and wishes.are_its_first_levels([*wishes.required, *wishes.spreading])
            and len(self._soft_taints_met) < 2
        )

    @cached_property
    def by_domain(self) -> bool:
        return self.goes_by_levels and all(level.nested for level in self._group.levels)

    @cached_property
    def _soft_taints_met(self) -> set[float]:
        """How many the nodes of its pods have."""
        taints = self._wishes.soft_taints
        return set(taints.take(self._ranked[1]).tolist()) if taints.any() else set()

    @cached_property
    def _ranked(self) -> tuple[Rows, Rows]:
        """Each pod's rank and its node, in order."""
        ranks, rows = np.array(sorted(self._held.ranked.values()), np.intp).reshape(-1, 2).T
        return ranks, rows

    def is_by_domain_with(self, row: int) -> bool:
        """Whether it still is once a pod is on this node."""
        return self.by_domain and self._soft_taints_met <= {self._wishes.soft_taints.item(row)}

    def free_in_domain(self, row: int) -> int:
        """The rank of a new pod on this node, if the order is `by_domain`."""
        held = self._held.by_domain.get(self._domains.item(row))
        return held.lowest_free if held else FIRST_RANK

    def free_in_replay(self, row: int, preference: Numbers) -> int:
        """And if it is not."""
        if len(self._held.ranked) > LARGEST_ORDERED:
            return self.numbering.between(max(self._held.ranked.values())[0], None)[0]
        ranks, rows = self._ranked
        place = Replay(self._wishes, preference, rows).place_of(row)
        before, after = (ranks.item(n) if 0 <= n < len(ranks) else None for n in (place - 1, place))
        return self.numbering.between(before, after)[0]

    @cached_property
    def first_gaps(self) -> Numbers:
        """By domain of the first level, how many ranks are taken before the first free one."""
        held, gaps = self._held.by_domain, np.zeros(self._group.levels[0].size)
        gaps[list(held)] = [each.lowest_free - FIRST_RANK for each in held.values()]
        return gaps

    @cached_property
    def has_a_gap(self) -> bool:
        """Without one a new pod comes last, where the emptiest domain is the right one anyway."""
        has_gap = any(held.has_gap for held in self._held.by_domain.values())
        return has_gap and len(self._held.ranked) <= LARGEST_ORDERED

    def disorder(self, level: Level) -> list[Numbers]:
        """By domain of a lower level, how badly the free rank would suit it."""
        ranks, rows = self._ranked
        free = self.first_gaps.take(self._domains[rows]).astype(np.int64) + FIRST_RANK
        return disorder(level, rows, ranks, free)
