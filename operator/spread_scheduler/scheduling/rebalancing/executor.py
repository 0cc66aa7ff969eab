"""Sees every move to its end, whatever its reason: holds its room, and asks for its writes.

A move has one write in flight at most, and its phase is not followed until that is answered.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.detachment import detaching_patch
from spread_scheduler.model.gate import value_in
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import owned_by
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.hinting import has_a_zone_constraint
from spread_scheduler.scheduling.rebalancing.drain import Drain
from spread_scheduler.scheduling.rebalancing.move import CALLED_OFF, ActiveMove, MoveWrite
from spread_scheduler.scheduling.rebalancing.phases import Phase
from spread_scheduler.scheduling.rebalancing.planner import Move, is_better_placed, replacement_for
from spread_scheduler.scheduling.rebalancing.undo import Undo, plan_undo, verified
from spread_scheduler.scheduling.supply import can_get_a_node
from spread_scheduler.scheduling.timers import Timers
from spread_scheduler.spread.workloads import Owner, owner_of, pods_of

POLL_SECONDS = 1.0  # for a move's controllers and deadlines; its pods' changes are met at once
LONGEST_RETRY = 30.0  # between two tries of a write
LATEST_LANDING = 65.0  # of a request that got no reply; the API server gives up after 60 s

# outdated: it was not sent, or met a newer pod. in doubt: it may have been applied, or may yet be.
Outcome = Literal["accepted", "refused", "outdated", "in doubt"]


@dataclass(slots=True)
class _Writing:
    in_flight: MoveWrite | None = None
    errors: int = 0  # in a row
    not_before: float = 0.0
    undo_deadline: float | None = None  # after which an undo waits for no unready pod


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
        # A workload has several only if they are strays or drains.
        self.by_owner: MultiMap[Owner, ActiveMove, None] = MultiMap()
        self.in_namespace: MultiMap[str, ActiveMove, None] = MultiMap()
        self.is_running = False  # from the first leadership on
        self.is_stopping = False  # then every move is undone
        self.timers: Timers[ActiveMove] = Timers()
        self._cluster = algorithm.cluster
        self._settings = algorithm.settings
        self._clock = clock
        self._on_event = on_event
        self._confirm = confirm
        self._writing: dict[ActiveMove, _Writing] = {}

    def add(self, move: ActiveMove) -> None:
        pod = move.plan.pod
        self.moves[pod.uid] = move
        self.by_owner.add(move.owner, move, None)
        self.in_namespace.add(pod.namespace, move, None)
        self._writing[move] = _Writing()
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
        self.in_namespace.discard(move.owner.namespace, move)
        self.by_owner.discard(move.owner, move)
        self.timers.discard(move)
        del self._writing[move]
        self._release_room(move)
        if move.plan.awaits:  # its replacement may now go anywhere
            self._on_event(ClusterEvent.NODES)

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
        """The move whose replacement it is, or else the first."""
        if not (self.moves and (moves := self.by_owner[owner_of(pod)])):
            return None
        return next((move for move in moves if move.replacement == pod.uid), next(iter(moves)))

    def adopt_if_stray(self, pod: Pod) -> None:
        deployment, mark = pod.label_set.owner, verified(pod, self._cluster)
        if mark and deployment and pod.is_for(self._settings) and not pod.terminating:
            about = Owner(pod.namespace, mark.uid), deployment, mark, self._clock()
            if pod.hold and self._settings.rebalance.drains and pod.detached == mark:
                self.add(Drain("drain", Phase.REPLACING, Drain.plan_for(pod), *about))
            else:
                plan = Move(pod, "", "surge", "", "")
                self.add(ActiveMove("stray", Phase.REPLACING, plan, *about))

    def on_waiting_pod(self, pod: Pod) -> None:
        """Gives a move's replacement the room that was held for it."""
        first = self._of_its_workload(pod)
        if first is None or first.replacement == pod.uid:
            return
        lacking = (each for each in self.by_owner[first.owner] if each.lacks_a_replacement)
        if move := next(lacking, None):
            move.replacement, move.waits_since = pod.uid, min(move.waits_since, self._clock())
            self._release_room(move)
            self._on_event(self._cluster.nominate(pod.uid, move.plan.target))

    def holds_back(self, pod: Pod, node_name: str) -> str:
        """Why a replacement must wait for a new node, if it must, rather than take this one.
        `node_name` is empty if it fits nowhere. The autoscaler buys only for a pod that waits."""
        move = self._of_its_workload(pod)
        if not (move and move.plan.awaits and move.replacement == pod.uid):
            return ""
        if move.why and not move.to_blame:  # the workload may need it by now
            return ""
        pods = list(pods_of(move.owner, self._cluster))
        new = pod.on(node_name)
        if node_name and is_better_placed(new, move.plan, pods, self._cluster, self._settings):
            return ""
        if not (has_a_zone_constraint(pod) or value_in(pod.added_preference, move.plan.level)):
            move.give_up("the webhook missed the replacement, so no autoscaler knows its zone")
            self.timers.set(move, self._clock())
        return (
            f"The pod waits for an autoscaler to add a node, to move {move.plan.pod.name} "
            f"{move.plan.summary}. That pod serves meanwhile."
        )

    def forbids_preemption(self, pod: Pod, message: str) -> bool:
        """Whether a pod that fits nowhere is there only because of a move. A surge is undone."""
        move, owner = self._of_its_workload(pod), owner_of(pod)
        if move and move.detachment and move.replacement == pod.uid:
            if not (move.reason == "drain" and can_get_a_node(pod, self._cluster, self._settings)):
                move.fits_nowhere(f"the replacement fits nowhere: {message.removesuffix('.')}")
            self.timers.set(move, self._clock())
        controller = pod.label_set.owner
        if not (controller and (move or (self.is_running and self._settings.rebalance.moves_pods))):
            return False
        placed = int(self._cluster.count(PodSet((owned_by(*owner),))).sum())
        if move and move.detachment is None:  # the evicted pod's room is about to be free
            is_replaced = move.phase is Phase.STOPPING and move.result == "moved"
            return move.has_begun and not is_replaced and placed <= len(move.others)
        if self._awaits_an_evicted_pods_room(pod):
            return True
        # This also holds for a second replacement, and for one that has outlived its move.
        replica_set = self._cluster.workloads.get(("ReplicaSet", pod.namespace, controller.name))
        old = (self._cluster.placed.get(each.plan.pod.uid) for each in self.by_owner[owner])
        detached = sum(bool(each and each.detached and not each.terminating) for each in old)
        return replica_set is not None and placed + detached >= replica_set.replicas

    def _awaits_an_evicted_pods_room(self, pod: Pod) -> bool:
        """An earlier leader's move by eviction leaves no trace but its pod, which is stopping."""
        limits, nodes = self._settings.rebalance, self._cluster.nodes
        if not limits.enabled or (pod.rebalance or limits.method) != "evict":
            return False
        own = PodSet((owned_by(*owner_of(pod)),), with_terminating=True)
        stopping = (each for each in self._cluster.counts.members(own) if each.terminating)
        rows = [nodes.row_of[each.node_name] for each in stopping]
        return bool((nodes.present & ~nodes.in_transition)[rows].any())

    def advance(self, move: ActiveMove) -> MoveWrite | None:
        """Of a move whose time has come. If it has ended, it is for the caller to forget it."""
        now, writing = self._clock(), self._writing[move]
        self.timers.set(move, now + POLL_SECONDS)
        if writing.in_flight or move.phase is Phase.ENDED:
            return None
        if move.phase is Phase.ALLOWED:
            if self.is_stopping or not self._confirm(move):
                move.end("abandoned", CALLED_OFF)
                return None
            move.enter(Phase.STARTING)
            move.started = move.waits_since = now
        elif move.has_begun:
            if self.is_stopping and move.is_undone_on_stopping and move.phase is Phase.REPLACING:
                move.give_up("the scheduler is stopping", to_blame=False)
            if self._has_to_queue(move) and not move.is_overdue(self._settings, now):
                # Its controller tries ever more rarely, so it may then take as long again.
                move.waits_since = now + (now - move.started)
            why, has_a_write = move.why, move.follow(self._cluster, self._settings, now)
            if move.plan.awaits and move.why != why:
                self._on_event(ClusterEvent.NODES)  # see `holds_back`
            if not has_a_write:
                return None
        if now >= writing.not_before:
            writing.in_flight = self._write_for(move, now)
        return writing.in_flight

    def _has_to_queue(self, move: ActiveMove) -> bool:
        """Whether its replacement waits for a name or a quota that a move is about to free."""
        if move.detachment is None and not move.replacement:
            return move.plan.pod.uid in self._cluster.placed
        neighbours = self.in_namespace[move.owner.namespace]
        return bool(move.refusal(self._cluster)) and any(each.replacement for each in neighbours)

    def _write_for(self, move: ActiveMove, now: float) -> MoveWrite | None:
        about, mark = (move.owner.namespace, move.regarding, move.plan, move.phase), move.detachment
        if move.phase is Phase.ASKING:
            # A detached pod still counts as healthy, so afterwards no budget would object.
            return MoveWrite(*about, "ask")
        if mark is None or move.phase is Phase.EVICTING:
            return MoveWrite(*about, "evict")
        pod = self._cluster.placed[move.plan.pod.uid]
        if move.phase is Phase.STARTING:
            patch = detaching_patch(mark, move.regarding.name)
            patch["metadata"]["resourceVersion"] = pod.resource_version  # as it was just checked
            return MoveWrite(*about, "detach", ((pod, patch),))
        undo = plan_undo(pod, mark, self._cluster, move.others)
        if self._may_undo(move, undo, now):
            return MoveWrite(*about, "reattach", undo.patches)
        return None

    def _may_undo(self, move: ActiveMove, undo: Undo, now: float) -> bool:
        """Until then both pods serve. A ReplicaSet takes back one pod at a time."""
        writing, limits = self._writing[move], self._settings.rebalance
        writing.undo_deadline = writing.undo_deadline or now + limits.ready_seconds
        undoing = (each for each in self.by_owner[move.owner] if each.phase is Phase.UNDOING)
        if move is not next(undoing):
            return False
        if move.evicted_at is not None and now < move.evicted_at + LATEST_LANDING:
            return False
        if undo.harm == "budget" and limits.moves_pods:
            return False
        return undo.harm is None or now > writing.undo_deadline

    def written(self, action: MoveWrite, outcome: Outcome, why: str = "") -> bool:
        """True for the first failure of a write that will be tried again."""
        move, now = self.moves.get(action.plan.pod.uid), self._clock()
        if move is None or (writing := self._writing[move]).in_flight is not action:
            return False  # of an earlier leadership
        writing.in_flight = None
        self.timers.set(move, now)
        if action.write == "evict" and outcome in ("accepted", "in doubt"):
            move.evicted_at = now
        if action.phase not in (Phase.ASKING, Phase.STARTING):
            errors = writing.errors = 0 if outcome == "accepted" else writing.errors + 1
            wait = backoff(0.25, errors, LONGEST_RETRY) if errors else POLL_SECONDS
            writing.not_before = now + wait
            if errors and move.reason == "stray":
                move.give_up("the leader changed in the middle of it", to_blame=False)
            return errors == 1
        # A drain cannot wait to see whether a detach lands. It starts again, and only one can.
        if outcome == "outdated" or (outcome == "in doubt" and move.reason == "drain"):
            move.end("abandoned", CALLED_OFF)
        elif outcome == "refused" or (outcome == "in doubt" and not move.has_begun):
            move.end("refused", why)
        elif not move.has_begun:
            move.enter(Phase.ALLOWED)
        return False
