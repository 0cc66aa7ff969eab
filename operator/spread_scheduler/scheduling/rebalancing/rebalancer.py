"""Starts the moves that uneven workloads need, one for each at a time, and learns how they end."""

import math
from collections.abc import Callable

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.drain import Drain
from spread_scheduler.scheduling.rebalancing.executor import Executor
from spread_scheduler.scheduling.rebalancing.holds import Holds, HoldWrite
from spread_scheduler.scheduling.rebalancing.move import (
    CALLED_OFF,
    ActiveMove,
    MoveEnded,
    MoveWrite,
)
from spread_scheduler.scheduling.rebalancing.phases import Phase
from spread_scheduler.scheduling.rebalancing.planner import Move, plan_move, still_holds
from spread_scheduler.scheduling.rebalancing.steadiness import Targets
from spread_scheduler.scheduling.rebalancing.survey import Survey
from spread_scheduler.scheduling.rebalancing.trials import Trials
from spread_scheduler.spread.movability import controllers_of, detachment_for
from spread_scheduler.spread.workloads import Owner

PAUSE = 9  # planning pauses this many times as long as it has worked


class Rebalancer:
    def __init__(
        self,
        algorithm: Algorithm,
        clock: Callable[[], float],
        on_event: Callable[[ClusterEvent], None],
    ) -> None:
        self.executor = Executor(algorithm, clock, on_event, self._confirm)
        self.holds = Holds(self.executor, algorithm, clock)
        self._algorithm = algorithm
        self._cluster = algorithm.cluster
        self._limits = algorithm.settings.rebalance
        self._clock = clock
        self._counted: set[ActiveMove] = set()  # against maxMoves
        self._targets = Targets(self._cluster, self._limits.settle_seconds, clock)
        self._trials = Trials(self._limits.trial_seconds, clock)
        self._survey = Survey(self._cluster, algorithm.settings, clock, self._take_stock)
        self._pause_ends = 0.0

    def start(self) -> None:
        """Forgets the moves of an earlier leadership, and adopts every pod that is detached."""
        for move in list(self.executor.moves.values()):
            self.executor.forget(move)
            self._trials.ended(move.plan, None)
        self._counted.clear()
        self.executor.is_running = True
        if self._limits.enabled:
            self._survey.start()
        for pod in self._cluster.placed.values():
            self.executor.adopt_if_stray(pod)
            self.holds.on_pod(pod)

    def stop(self) -> None:
        """Starts no more moves, and undoes those that it can: no successor may follow."""
        self.executor.is_stopping = True
        for move in self.executor.moves.values():
            self.executor.timers.set(move, self._clock())

    @property
    def has_detached_pods(self) -> bool:
        moves = self.executor.moves.values()
        return any(m.is_undone_on_stopping and m.phase is not Phase.STOPPING for m in moves)

    def on_pod(self, before: Pod | None, after: Pod | None) -> None:
        """A bound pod has come, changed or gone."""
        if self.executor.is_running and (pod := after or before):
            move = self.executor.on_pod(pod)
            self.holds.on_pod(pod)
            if self._limits.enabled:
                is_moving = move is not None and move.has_begun and move.phase is not Phase.STOPPING
                self._survey.on_pod(before, after, is_moving)
                if pod.uid not in self.executor.moves:
                    self._trials.on_pod(pod.uid, after)

    def on_node(self, name: str, before: Node | None, after: Node | None) -> None:
        def state(node: Node | None) -> object:
            return node and (node.labels, node.taints, node.cordoned)

        if self.executor.is_running and self._limits.enabled and state(before) != state(after):
            self._targets.changed(name)

    def next_due(self) -> float:
        may_plan = len(self._counted) < self._limits.max_moves and any(
            map(self._has_a_turn, self._survey.candidates)
        )
        planning = -math.inf if may_plan else self._survey.next_survey
        under_way = min(self.executor.timers.next_due(), self.holds.timers.next_due())
        return min(under_way, max(planning, self._pause_ends))

    def _take_stock(self) -> None:
        self._targets.take_stock()
        self._trials.take_stock()

    def _has_a_turn(self, namespace: str) -> bool:
        """A namespace whose moves never end must leave some to the others."""
        has_room = len(self.executor.in_namespace[namespace]) < self._limits.max_moves / 2
        return has_room and not self.executor.is_stopping

    def step(self) -> MoveWrite | MoveEnded | HoldWrite | None:
        now = self._clock()
        if move := self.executor.timers.pop(now):
            if move.is_overdue(self._algorithm.settings, now):
                self._counted.discard(move)
            write = self.executor.advance(move)
            if isinstance(move, Drain):
                self.holds.advanced(move)
            return self._ended(move) if move.phase is Phase.ENDED else write
        if uid := self.holds.timers.pop(now):
            return self.holds.advance(uid)
        try:
            if self._survey.next_survey <= now:
                self._survey.survey()
                return None
            return self._plan(self._survey.take(self._has_a_turn))
        finally:
            self._pause_ends = (end := self._clock()) + PAUSE * min(end - now, 0.1)

    def _plan(self, owner: Owner) -> MoveEnded | None:
        neighbours = self.executor.in_namespace[owner.namespace]
        # A replacement that waits for the namespace's quota goes first.
        if any(move.owner == owner or move.refusal(self._cluster) for move in neighbours):
            return None
        workload = self._survey.settled(owner)
        if workload is None:
            return None
        steady = self._targets.steady(owner.namespace)
        plan = plan_move(workload, self._algorithm, steady, may_await=True)
        own, deployment = controllers_of(workload)
        assert own is not None
        regarding, history = (deployment or own).reference, self._survey.histories[owner]
        if isinstance(plan, Move):
            if not self._trials.admit(plan, workload):
                return None
            mark = None
            if plan.method == "surge" and deployment:
                mark = detachment_for(plan.pod, own, deployment)
            move = ActiveMove("uneven", Phase.ASKING, plan, owner, regarding, mark, self._clock())
            move.controllers = (own, deployment) if deployment else (own,)
            move.others = frozenset(pod.uid for pod in workload.pods if pod is not plan.pod)
            self.executor.add(move)
            self._counted.add(move)
        elif plan and plan.cause not in ("exempt", "unsettled", history.told):
            history.told = plan.cause  # its owner is told once for each cause
            return MoveEnded(owner.namespace, regarding, "refused", plan.message)
        return None

    def _confirm(self, move: ActiveMove) -> bool:
        pod = self._cluster.bound(move.plan.pod.uid)
        if move.reason == "drain":  # it was planned only a step ago
            return bool(pod and not pod.terminating and pod.label_set is move.plan.pod.label_set)
        if not pod or not (workload := self._survey.settled(move.owner)):
            return False
        return still_holds(move.plan._replace(pod=pod), workload, self._algorithm)

    def _ended(self, move: ActiveMove) -> MoveEnded:
        self.executor.forget(move)
        self._counted.discard(move)
        now, owner, result = self._clock(), move.owner, move.result
        history = self._survey.histories.get(owner)
        new = self._cluster.bound(move.replacement) if result in ("moved", "failed") else None
        self._trials.ended(move.plan, new)
        if result == "moved":
            self._targets.succeeded(owner.namespace, move.plan.target)
        elif move.to_blame and move.plan.target:
            self._targets.failed(owner.namespace, move.plan.target)
        if history and result == "moved" and move.reason != "drain":
            history.moved(now)
            self._survey.offer_soon(owner)
        elif history and (move.to_blame or result == "refused"):
            history.failed(now, self._limits.settle_seconds)
        elif history and move.why != CALLED_OFF:
            history.changed = now
        if pod := self._cluster.bound(move.plan.pod.uid):
            self.executor.adopt_if_stray(pod)  # a detach reported as refused may have been applied
        return MoveEnded(owner.namespace, move.regarding, result, move.why, move.plan)
