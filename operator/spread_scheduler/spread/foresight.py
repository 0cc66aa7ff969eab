"""Where a pod's wishes will take its siblings that have yet to come, and what room they need."""

from collections.abc import Iterable

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.model.template import Term
from spread_scheduler.spread.wishes import Spreading, Wishes


def is_foreseeable(wishes: Wishes) -> bool:
    """Not if each sibling changes which other nodes fit, as under a DoNotSchedule constraint."""
    group = wishes.group
    return not wishes.required and all(
        group.level(term.topology_key).is_host for term in _required_terms(wishes)
    )


def _required_terms(wishes: Wishes) -> list[Term]:
    group = wishes.group
    return [term for term in group.pod.template.anti_affinity if term in group.own_rules]


class Foresight:
    """`preference`, where higher is better, and `room`, for more such pods, are by node. So are
    the `members` that its methods take: the workload's pods as they would then be."""

    def __init__(self, wishes: Wishes, preference: Numbers, room: Numbers) -> None:
        group = wishes.group
        assert group.per_node is not None
        if _required_terms(wishes) or group.pod.template.host_ports:
            room = np.minimum(room, group.per_node == 0)
        self.room = room
        self._wishes, self._preference, self._now = wishes, preference, group.per_node

    def _counted(self, wish: Spreading, members: Numbers) -> Numbers:
        return np.maximum(wish.pods - self._now, 0) + members

    def figures(self, members: Numbers) -> tuple[list[Numbers], list[Numbers]]:
        """By node, for one more pod: those that come before the levels, and those after."""
        wishes, own = self._wishes, []
        for wish in wishes.spreading:
            if wish.last_resorts is not None:
                own.append(wish.last_resorts.astype(np.float64))
            own.append(wish.crowding(self._counted(wish, members)).take(wish.level.domains))
        preferences = [-self._preference]
        if wishes.needs_a_second_node and np.count_nonzero(members) == 1:
            preferences.insert(0, np.sign(members + wishes.soft_taints))
        return self._around_the_levels(own, preferences)

    def shortfall(self, members: Numbers) -> list[float]:
        """How badly the finished workload would suit the wishes and levels, in the same order."""

        def crowded(spreading: Iterable[Spreading]) -> list[Numbers]:
            each = (wish.crowding(self._counted(wish, members)) for wish in spreading)
            return [crowding * (crowding - 1) for crowding in each]

        wishes = self._wishes
        is_alone = wishes.needs_a_second_node and np.count_nonzero(members) == 1
        preferences = [members * is_alone, -self._preference * members]
        before, after = self._around_the_levels(crowded(wishes.spreading), preferences)
        return [round(float(part.sum()), 3) for part in (*before, *crowded(wishes.levels), *after)]

    def _around_the_levels(
        self, own: list[Numbers], preferences: list[Numbers]
    ) -> tuple[list[Numbers], list[Numbers]]:
        spread_first = self._wishes.group.settings.spread_first
        return (own, preferences) if spread_first else (own + preferences, [])
