"""Starts moves, one for each workload at a time, holds their room, and sees each to its end."""

import math
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model.detachment import Detachment
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.revision import TEMPLATE_HASH
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.move import (
    ActiveMove,
    MoveEnded,
    MoveWrite,
    Regarding,
    Result,
)
from spread_scheduler.scheduling.rebalancing.planner import (
    Move,
    plan_move,
    replacement_for,
    still_holds,
)
from spread_scheduler.scheduling.rebalancing.steadiness import Targets, unsettled
from spread_scheduler.scheduling.rebalancing.survey import Survey
from spread_scheduler.scheduling.timers import Timers
from spread_scheduler.spread.movability import Obstacle, controllers_of
from spread_scheduler.spread.workloads import Owner, Workload, owner_of

POLL_SECONDS = 1.0  # for a move's controllers and deadlines; its pods' changes are met at once
LONGEST_RETRY = 30.0  # between two tries of a write
REST = 9  # planning rests this many times as long as it has worked


class Rebalancer:
    def __init__(
        self,
        algorithm: Algorithm,
        clock: Callable[[], float],
        on_event: Callable[[ClusterEvent], None],
    ) -> None:
        self.moves: dict[str, ActiveMove] = {}  # by the old pod's uid
        self._algorithm = algorithm
        self._cluster = algorithm.cluster
        self._settings = algorithm.settings
        self._limits = algorithm.settings.rebalance
        self._clock = clock
        self._on_event = on_event
        self._started = False
        self._by_owner: dict[Owner, ActiveMove] = {}
        # A namespace whose moves never end must leave some to the others. Its adopted moves can
        # exceed its share, and those beyond it do not count against maxMoves.
        self._share = math.ceil(self._limits.max_moves / 2)
        self._in_namespace: Counter[str] = Counter()
        self._counted = 0
        self._timers: Timers[ActiveMove] = Timers()
        self._targets = Targets(self._cluster, self._limits.settle_seconds, clock)
        self._survey = Survey(self._cluster, self._settings, clock, self._targets)
        self._rest_ends = 0.0

    def start(self) -> None:
        """Forgets the moves of an earlier leadership, and adopts every pod that is detached."""
        for move in list(self.moves.values()):
            self._forget(move)
        self._started = True
        if self._limits.enabled:
            self._survey.start()
        for pod in self._cluster.placed.values():
            self._adopt_if_stray(pod)

    # What happens in the cluster.

    def on_pod(self, before: Pod | None, after: Pod | None) -> None:
        """A bound pod has come, changed or gone."""
        pod = after or before
        if not self._started or pod is None:
            return
        move = self.moves.get(pod.uid) or (self.moves and self._by_owner.get(owner_of(pod))) or None
        if move:
            self._timers.set(move, self._clock())
        elif after:
            self._adopt_if_stray(after)
        if self._limits.enabled:
            self._survey.on_pod(before, after, is_moving=move is not None and move.begun)

    def on_waiting_pod(self, pod: Pod) -> None:
        """Gives a move's replacement the room that was held for it."""
        move = self._by_owner.get(owner_of(pod)) if self.moves else None
        if move and move.begun and not move.replacement and not move.adopted:
            move.replacement = pod.uid
            self._release_room(move)
            self._on_event(self._cluster.nominate(pod.uid, move.plan.target))

    def refuses_to_wait(self, pod: Pod, message: str) -> bool:
        """Whether a pod that fits nowhere is a surge's replacement, which must not preempt."""
        move = self._by_owner.get(owner_of(pod)) if self.moves else None
        if move is None or move.replacement != pod.uid or move.detachment is None:
            return False
        move.give_up(f"the replacement fits nowhere: {message.removesuffix('.')}")
        self._timers.set(move, self._clock())
        return True

    def on_node(self, name: str, before: Node | None, after: Node | None) -> None:
        def state(node: Node | None) -> object:
            return node and (node.labels, node.taints, node.cordoned)

        if self._started and self._limits.enabled and state(before) != state(after):
            self._targets.changed(name)

    # Its turns.

    def next_due(self) -> float:
        may_plan = self._survey.has_candidates and self._counted < self._limits.max_moves
        planning = -math.inf if may_plan else self._survey.next_survey
        return min(self._timers.next_due(), max(planning, self._rest_ends))

    def step(self) -> MoveWrite | MoveEnded | None:
        now = self._clock()
        if move := self._timers.pop(now):
            return self._advance(move, now)
        try:
            if self._survey.next_survey <= now:
                self._survey.survey()
                return None
            return self._plan(self._survey.take())
        finally:
            self._rest_ends = (end := self._clock()) + REST * min(end - now, 0.1)

    def _plan(self, owner: Owner) -> MoveEnded | None:
        if owner in self._by_owner:
            return None
        if self._in_namespace[owner.namespace] >= self._share:
            self._survey.hold_back()
            return None
        self._survey.release(owner.namespace)  # in case this one does not take the free turn
        workload = self._survey.settled(owner)
        if workload is None or unsettled(workload):
            return None
        plan = plan_move(workload, self._algorithm, self._targets.steady(owner.namespace))
        if isinstance(plan, Move):
            self._begin(plan, workload)
        elif plan and plan.cause not in ("exempt", "unsettled"):
            return self._refusal(plan, owner, _regarding(workload))
        return None

    def _refusal(self, obstacle: Obstacle, owner: Owner, regarding: Regarding) -> MoveEnded | None:
        """Its owner is told once for each cause."""
        history = self._survey.histories[owner]
        if history.told == obstacle.cause:
            return None
        history.told = obstacle.cause
        return MoveEnded(regarding, "refused", obstacle.message)

    def _begin(self, plan: Move, workload: Workload) -> None:
        pod, (own, deployment) = plan.pod, controllers_of(workload)
        assert own is not None
        detachment = None
        if plan.method == "surge" and deployment:
            template_hash = pod.label_set.labels[TEMPLATE_HASH]
            detachment = Detachment(own.name, own.uid, template_hash, deployment.uid)
        move = ActiveMove(
            plan=plan,
            owner=owner_of(pod),
            regarding=_regarding(workload),
            detachment=detachment,
            controllers=[own, deployment] if deployment else [own],
            others={other.uid for other in workload.pods if other is not pod},
            started=self._clock(),
        )
        self._remember(move)
        # Until the replacement exists, a made-up pod that is nominated to the node holds its room.
        # It names no scheduler, so that nobody tries to bind it or write to it.
        nobodys = replace(pod.template, scheduler_name="")
        self._cluster.set_pod(
            replace(replacement_for(pod), template=nobodys, nominated_node=plan.target)
        )

    def _adopt_if_stray(self, pod: Pod) -> None:
        ours = pod.is_for(self._settings)
        if pod.detached and ours and not pod.terminating and pod.label_set.owner:
            deployment = pod.label_set.owner
            move = ActiveMove(
                plan=Move(pod, "", "surge", "", ""),
                owner=Owner(pod.namespace, pod.detached.uid),
                regarding=Regarding("Deployment", pod.namespace, deployment.name, deployment.uid),
                detachment=pod.detached,
                controllers=[],
                others=set(),
                started=self._clock(),
                begun=True,
            )
            self._remember(move)

    def _remember(self, move: ActiveMove) -> None:
        self.moves[move.plan.pod.uid] = move
        self._by_owner.setdefault(move.owner, move)
        self._counted += self._in_namespace[move.owner.namespace] < self._share
        self._in_namespace[move.owner.namespace] += 1
        self._timers.set(move, self._clock())

    def _forget(self, move: ActiveMove) -> None:
        del self.moves[move.plan.pod.uid]
        self._in_namespace -= Counter([move.owner.namespace])
        self._counted -= self._in_namespace[move.owner.namespace] < self._share
        if self._by_owner.get(move.owner) is move:
            del self._by_owner[move.owner]
        self._timers.discard(move)
        self._release_room(move)

    def _release_room(self, move: ActiveMove) -> None:
        self._on_event(self._cluster.drop_pod(replacement_for(move.plan.pod).uid))

    def _advance(self, move: ActiveMove, now: float) -> MoveWrite | MoveEnded | None:
        self._timers.set(move, now + POLL_SECONDS)
        if move.writing:
            return None
        write = None if move.ended else move.next_step(self._cluster, self._settings, now)
        if move.ended:
            return self._end(move, *move.ended)
        if write is None or now < move.not_before:
            return None
        move.writing = True
        move.eviction_sent |= write == "evict"
        return MoveWrite(move, write)

    def _end(self, move: ActiveMove, result: Result, why: str) -> MoveEnded:
        self._forget(move)
        now, owner = self._clock(), move.owner
        history = self._survey.histories.get(owner)
        if result == "moved":
            self._targets.succeeded(owner.namespace, move.plan.target)
        elif move.to_blame:
            self._targets.failed(owner.namespace, move.plan.target)
        if history and result == "moved":
            history.moved(now)
            self._survey.offer_soon(owner)
        elif history and (move.to_blame or result == "refused"):
            history.failed(now, self._limits.settle_seconds)
        elif history and move.begun:
            history.changed = now
        self._survey.release(owner.namespace)
        if pod := self._cluster.bound(move.plan.pod.uid):
            self._adopt_if_stray(pod)  # a proxy that repeats a write reports the second refusal
        return MoveEnded(move.regarding, result, why, move.plan)

    # The steps and the results of a MoveWrite.

    def confirm(self, move: ActiveMove) -> Pod | None:
        """The last check before a move starts. Gives the pod as it is now, if all is well."""
        pod, nodes = self._cluster.bound(move.plan.pod.uid), self._cluster.nodes
        workload = self._survey.settled(move.owner)
        if self.moves.get(move.plan.pod.uid) is not move or not pod or not workload:
            return None
        if unsettled(workload) or move.plan.target not in nodes.by_name:
            return None
        move.begun = still_holds(move.plan._replace(pod=pod), workload, self._algorithm)
        move.started = self._clock()
        return pod if move.begun else None

    def written(self, action: MoveWrite) -> None:
        """The write was accepted, and the watch will show it."""
        move = action.move
        move.writing, move.write_errors = False, 0
        move.not_before = self._clock() + (0 if action.write == "start" else POLL_SECONDS)
        self._wake(move)

    def write_failed(self, action: MoveWrite, why: str, refused: bool) -> None:
        """`refused` if the write certainly was not applied, and never will be."""
        move = action.move
        move.writing = False
        move.write_errors += 1
        move.not_before = self._clock() + min(2.0 ** min(move.write_errors, 8) / 4, LONGEST_RETRY)
        if action.write == "start" and (refused or not move.begun):
            move.begun = False
            move.ended = "refused", why
        self._wake(move)

    def call_off(self, action: MoveWrite) -> None:
        """The start was not sent or met a newer pod. The workload is planned again."""
        move = action.move
        move.writing = move.begun = False
        move.ended = "abandoned", "the cluster changed before it began"
        self._wake(move)

    def _wake(self, move: ActiveMove) -> None:
        if self.moves.get(move.plan.pod.uid) is move:
            self._timers.set(move, self._clock())


def _regarding(workload: Workload) -> Regarding:
    own, deployment = controllers_of(workload)
    controller = deployment or own
    assert controller is not None
    return Regarding(controller.kind, controller.namespace, controller.name, controller.uid)
