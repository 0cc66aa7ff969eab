"""The Scheduler's work on running pods, which it does between the waiting ones while it leads."""

from collections.abc import Callable
from itertools import count

from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.actions import Action, UpkeepError
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rank_repairs import RankRepairs

_SHARE_IN_A_BACKLOG = 16  # one step in so many


class Upkeep:
    def __init__(self, algorithm: Algorithm, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._turns = count()
        self.rank_repairs = RankRepairs(algorithm.cluster, algorithm.settings, clock)

    def start(self) -> None:
        self.rank_repairs.start()

    def on_pod(self, before: Pod | None, after: Pod | None) -> None:
        """A pod that the API server shows bound has come, changed or gone."""
        self.rank_repairs.on_pod(before, after)

    def on_node(self, name: str, before: Node | None, after: Node | None) -> None:
        if (before and before.labels) != (after and after.labels):
            self.rank_repairs.on_node_labels(name)

    def next_due(self) -> float:
        return self.rank_repairs.next_due()

    def has_a_turn(self, pods_are_due: bool) -> bool:
        due = self.next_due() <= self._clock()
        return due and (not pods_are_due or next(self._turns) % _SHARE_IN_A_BACKLOG == 0)

    def step(self) -> Action | None:
        try:
            return self.rank_repairs.step()
        except Exception as error:  # one workload must not stop the others
            return UpkeepError(error)
