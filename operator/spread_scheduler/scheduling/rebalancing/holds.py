"""The leader's part in a drain: it starts a move for each held pod, and releases the hold."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.taints import is_draining
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.drain import Drain, why_no_surge
from spread_scheduler.scheduling.rebalancing.executor import LONGEST_RETRY, POLL_SECONDS, Executor
from spread_scheduler.scheduling.rebalancing.move import CALLED_OFF
from spread_scheduler.scheduling.rebalancing.phases import Phase
from spread_scheduler.scheduling.timers import Timers
from spread_scheduler.spread.movability import controllers_of, detachment_for
from spread_scheduler.spread.workloads import Workload, owner_of

CORDON_LAG = 3.0  # by which the watch of nodes may be behind that of pods


@dataclass(frozen=True, slots=True)
class HoldWrite:
    """Release the pod's hold, or with no `why` remove it. Then call `Holds.written`."""

    pod: Pod
    why: str = ""


@dataclass(slots=True)
class _Hold:
    draining_at: float  # when its node was last seen to be drained, or the hold first seen
    held_since: float | None = None
    outcome: str = ""  # of a move that has ended and left the pod there
    not_before: float = 0.0  # of the next write; never while one is in flight
    errors: int = 0


class Holds:
    def __init__(
        self, executor: Executor, algorithm: Algorithm, clock: Callable[[], float]
    ) -> None:
        self.timers: Timers[str] = Timers()  # by the pod's uid
        self._holds: dict[str, _Hold] = {}
        self._executor = executor
        self._algorithm = algorithm
        self._cluster = algorithm.cluster
        self._settings = algorithm.settings
        self._clock = clock

    def on_pod(self, pod: Pod) -> None:
        if pod.hold and pod.is_for(self._settings) and pod.uid not in self._holds:
            self._holds[pod.uid] = _Hold(self._clock())
            self.timers.set(pod.uid, self._clock())

    def advanced(self, move: Drain) -> None:
        uid = move.plan.pod.uid
        if (hold := self._holds.get(uid)) and move.release not in ("", CALLED_OFF):
            self.timers.set(uid, self._clock())
            if move.phase is Phase.ENDED:
                hold.outcome = move.why

    def advance(self, uid: str) -> HoldWrite | None:
        """Of a hold whose time has come."""
        pod, hold, now = self._cluster.bound(uid), self._holds[uid], self._clock()
        if pod is None or pod.hold is None or pod.terminating:
            del self._holds[uid]
            return None
        self.timers.set(uid, now + POLL_SECONDS)
        write = None
        if is_draining(self._cluster.nodes.by_name.get(pod.node_name)):
            hold.draining_at = now
            if pod.hold.status != "True":
                hold.outcome, hold.held_since = "", None
            elif why := hold.outcome or self._has_run_out(hold) or self._surge(pod):
                write = HoldWrite(pod, why)
        elif now > hold.draining_at + CORDON_LAG:
            write = HoldWrite(pod)
        if write is None or now < hold.not_before:
            return None
        hold.not_before = math.inf
        return write

    def written(self, action: HoldWrite, failed: bool = False) -> bool:
        """It is made again until the watch shows it. True for the first failure in a row."""
        hold = self._holds.get(action.pod.uid)
        if hold is None:
            return False
        hold.errors = hold.errors + 1 if failed else 0
        hold.not_before = self._clock() + backoff(POLL_SECONDS, hold.errors, LONGEST_RETRY)
        return hold.errors == 1

    def _has_run_out(self, hold: _Hold) -> str:
        """The webhook lets the eviction pass by then in any case. This says why."""
        now, limit = self._clock(), self._settings.rebalance.drain_seconds
        if hold.held_since is None:
            hold.held_since = now
        return f"the replacement was not Ready within {limit} s" * (now > hold.held_since + limit)

    def _surge(self, pod: Pod) -> str:
        """Sees that the pod has a move, or says why its eviction need not wait."""
        if not self._settings.rebalance.drains:
            return "rebalance.drains is off"
        move = self._executor.moves.get(pod.uid)
        if move or self._executor.is_stopping:
            return move.release if isinstance(move, Drain) else ""
        if not pod.ready:
            return "it is not Ready"
        if why := why_no_surge(pod, self._algorithm):
            return why
        own, deployment = controllers_of(Workload([pod], self._cluster, self._settings))
        if not (own and deployment and own.owner and own.owner.uid == deployment.uid):
            return "its Deployment is gone, or has scaled its revision to nothing"
        mark, plan = detachment_for(pod, own, deployment), Drain.plan_for(pod)
        about = owner_of(pod), deployment.reference, mark, self._clock()
        self._executor.add(Drain("drain", Phase.ALLOWED, plan, *about, controllers=(own,)))
        return ""
