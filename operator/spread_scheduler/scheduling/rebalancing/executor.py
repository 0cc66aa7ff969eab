"""Sees every move to its end, whatever its reason: holds its room, and asks for its writes.

A move has one write in flight at most, and its phase is not followed until that is answered.
"""

import math
from collections import Counter
from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.detachment import detaching_patch, reattaching_patch
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.move import CALLED_OFF, ActiveMove, MoveWrite
from spread_scheduler.scheduling.rebalancing.phases import Phase
from spread_scheduler.scheduling.rebalancing.planner import Move, replacement_for
from spread_scheduler.scheduling.timers import Timers
from spread_scheduler.spread.workloads import Owner, owner_of

POLL_SECONDS = 1.0  # for a move's controllers and deadlines; its pods' changes are met at once
LONGEST_RETRY = 30.0  # between two tries of a write

# outdated: it was not sent, or met a newer pod. in doubt: it may have been applied, or may yet be.
Outcome = Literal["accepted", "refused", "outdated", "in doubt"]


class Executor:
    def __init__(
        self,
        algorithm: Algorithm,
        clock: Callable[[], float],
        on_event: Callable[[ClusterEvent], None],
        confirm: Callable[[ActiveMove], bool],
    ) -> None:
        """`confirm` is the last check before a move starts."""
        self.moves: dict[str, ActiveMove] = {}  # by the old pod's uid
        self.by_owner: dict[Owner, ActiveMove] = {}
        self.in_namespace: Counter[str] = Counter()
        self.timers: Timers[ActiveMove] = Timers()
        self._cluster = algorithm.cluster
        self._settings = algorithm.settings
        self._clock = clock
        self._on_event = on_event
        self._confirm = confirm
        self._in_flight: dict[ActiveMove, MoveWrite] = {}
        self._retries: dict[ActiveMove, tuple[int, float]] = {}  # errors in a row, and not before

    def add(self, move: ActiveMove) -> None:
        pod = move.plan.pod
        self.moves[pod.uid] = move
        self.by_owner.setdefault(move.owner, move)
        self.in_namespace[pod.namespace] += 1
        self.timers.set(move, self._clock())
        if move.plan.target:
            # Until the replacement exists, a made-up pod that is nominated to the node holds its
            # room. It names no scheduler, so that nobody tries to bind it or write to it.
            nobodys = replace(pod.template, scheduler_name="")
            self._cluster.set_pod(
                replace(replacement_for(pod), template=nobodys, nominated_node=move.plan.target)
            )

    def forget(self, move: ActiveMove) -> None:
        del self.moves[move.plan.pod.uid]
        self.in_namespace -= Counter([move.owner.namespace])
        if self.by_owner.get(move.owner) is move:
            del self.by_owner[move.owner]
        self.timers.discard(move)
        self._in_flight.pop(move, None)
        self._retries.pop(move, None)
        self._release_room(move)

    def _release_room(self, move: ActiveMove) -> None:
        self._on_event(self._cluster.drop_pod(replacement_for(move.plan.pod).uid))

    def on_pod(self, pod: Pod) -> ActiveMove | None:
        """A bound pod has come, changed or gone. Gives the move that it bears on."""
        move = self.moves.get(pod.uid) or self._of_its_workload(pod)
        if move:
            self.timers.set(move, self._clock())
        elif pod is self._cluster.bound(pod.uid):
            self.adopt_if_stray(pod)
        return move

    def _of_its_workload(self, pod: Pod) -> ActiveMove | None:
        return self.by_owner.get(owner_of(pod)) if self.moves else None

    def adopt_if_stray(self, pod: Pod) -> None:
        deployment, mark = pod.label_set.owner, pod.detached
        if mark and deployment and pod.is_for(self._settings) and not pod.terminating:
            plan, owner = Move(pod, "", "surge", "", ""), Owner(pod.namespace, mark.uid)
            now = self._clock()
            self.add(ActiveMove("stray", Phase.REPLACING, plan, owner, deployment, mark, now))

    def on_waiting_pod(self, pod: Pod) -> None:
        """Gives a move's replacement the room that was held for it."""
        move = self._of_its_workload(pod)
        if move and move.has_begun and move.plan.target and not move.replacement:
            move.replacement = pod.uid
            self._release_room(move)
            self._on_event(self._cluster.nominate(pod.uid, move.plan.target))

    def refuses_to_wait(self, pod: Pod, message: str) -> bool:
        """Whether a pod that fits nowhere is a surge's replacement, which must not preempt."""
        move = self._of_its_workload(pod)
        if move is None or move.replacement != pod.uid or move.detachment is None:
            return False
        move.give_up(f"the replacement fits nowhere: {message.removesuffix('.')}")
        self.timers.set(move, self._clock())
        return True

    def advance(self, move: ActiveMove) -> MoveWrite | None:
        """Of a move whose time has come. If it has ended, it is for the caller to forget it."""
        now = self._clock()
        self.timers.set(move, now + POLL_SECONDS)
        if move in self._in_flight or move.phase is Phase.ENDED:
            return None
        if move.phase is Phase.ALLOWED:
            if not self._confirm(move):
                move.end("abandoned", CALLED_OFF)
                return None
            move.enter(Phase.STARTING)
            move.started = now
        elif move.has_begun and not move.follow(self._cluster, self._settings, now):
            return None
        if now < self._retries.get(move, (0, -math.inf))[1]:
            return None
        self._in_flight[move] = write = self._write_for(move)
        return write

    def _write_for(self, move: ActiveMove) -> MoveWrite:
        about, mark = (move.owner.namespace, move.regarding, move.plan, move.phase), move.detachment
        if move.phase is Phase.ASKING:
            # A detached pod still counts as healthy, so afterwards no budget would object.
            return MoveWrite(*about, "ask")
        if mark and move.phase is Phase.STARTING:
            version = self._cluster.placed[move.plan.pod.uid].resource_version
            patch = detaching_patch(mark, move.regarding.name)
            patch["metadata"]["resourceVersion"] = version  # the pod that was just checked
            return MoveWrite(*about, "detach", patch)
        if mark and move.phase is Phase.UNDOING:
            patch = reattaching_patch(mark)
            patch["metadata"]["uid"] = move.plan.pod.uid
            return MoveWrite(*about, "reattach", patch)
        return MoveWrite(*about, "evict")

    def written(self, action: MoveWrite, outcome: Outcome, why: str = "") -> bool:
        """True for the first failure of a write that will be tried again."""
        move, now = self.moves.get(action.plan.pod.uid), self._clock()
        if move is None or self._in_flight.get(move) is not action:
            return False  # of an earlier leadership
        del self._in_flight[move]
        self.timers.set(move, now)
        if action.phase not in (Phase.ASKING, Phase.STARTING):
            errors = 0 if outcome == "accepted" else self._retries.get(move, (0, now))[0] + 1
            wait = backoff(0.25, errors, LONGEST_RETRY) if errors else POLL_SECONDS
            self._retries[move] = errors, now + wait
            if errors and move.reason == "stray":
                move.give_up("the leader changed in the middle of it", to_blame=False)
            return errors == 1
        if outcome == "outdated":
            move.end("abandoned", CALLED_OFF)
        elif outcome == "refused" or (outcome == "in doubt" and not move.has_begun):
            move.end("refused", why)
        elif not move.has_begun:
            move.enter(Phase.ALLOWED)
        return False
