"""The Scheduler's work on running pods, which it does between the waiting ones while it leads."""

from collections.abc import Callable
from itertools import count

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.actions import Action, ReconcileError
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rank_repairs import RankRepairs
from spread_scheduler.scheduling.rebalancing.rebalancer import Rebalancer

_SHARE_IN_A_BACKLOG = 16  # one step in so many


class Reconciler:
    def __init__(
        self,
        algorithm: Algorithm,
        clock: Callable[[], float],
        on_event: Callable[[ClusterEvent], None],
    ) -> None:
        self._clock = clock
        self._turns = count()
        self.rank_repairs = RankRepairs(algorithm.cluster, algorithm.settings, clock)
        self.rebalancer = Rebalancer(algorithm, clock, on_event)

    def start(self) -> None:
        self.rank_repairs.start()
        self.rebalancer.start()

    def on_pod(self, before: Pod | None, after: Pod | None) -> None:
        """A pod that the API server shows bound has come, changed or gone."""
        self.rank_repairs.on_pod(before, after)
        self.rebalancer.on_pod(before, after)

    def on_node(self, name: str, before: Node | None, after: Node | None) -> None:
        if (before and (before.labels, before.taints)) != (after and (after.labels, after.taints)):
            self.rank_repairs.on_node(name)
        self.rebalancer.on_node(name, before, after)

    def next_due(self) -> float:
        return min(self.rank_repairs.next_due(), self.rebalancer.next_due())

    def has_a_turn(self, pods_are_due: bool) -> bool:
        if pods_are_due and next(self._turns) % _SHARE_IN_A_BACKLOG:
            return False
        return self.next_due() <= self._clock()

    def step(self) -> Action | None:
        # A move that has begun is urgent; the rebalancer's pauses leave the repairs their turns.
        due = self.rebalancer if self.rebalancer.next_due() <= self._clock() else self.rank_repairs
        try:
            return due.step()
        except Exception as error:  # one workload must not stop the others
            return ReconcileError(error)
