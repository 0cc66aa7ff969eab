"""The one task that decides, a pod at a time, with no await between reading and reserving."""

import asyncio
import time
from collections.abc import Callable, Coroutine

from spread_scheduler.cache.cluster import Change
from spread_scheduler.scheduling.decision import Decider, Failure, Placement
from spread_scheduler.scheduling.preemption import Preemption, Search, outranked, preempt
from spread_scheduler.service.binder import Binder
from spread_scheduler.service.evictor import Evictor
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.metrics import Metrics
from spread_scheduler.service.outcomes import Attempt, Outcomes
from spread_scheduler.service.view import TICK, View

LONGEST_IDLE = 1.0
SLICE = 0.01  # after which the watches, the lease and the probes get a turn


class Loop:
    def __init__(
        self,
        decider: Decider,
        view: View,
        leadership: Leadership,
        binder: Binder,
        evictor: Evictor,
        outcomes: Outcomes,
        metrics: Metrics,
        spawn: Callable[[Coroutine[None, None, None]], None],
    ) -> None:
        self.last_turn = time.monotonic()
        self._decider = decider
        self._view = view
        self._cluster = view.cluster
        self._queue = view.queue
        self._leadership = leadership
        self._binder = binder
        self._evictor = evictor
        self._outcomes = outcomes
        self._metrics = metrics
        self._spawn = spawn
        self._term = 0

    async def run(self) -> None:
        while True:
            self.last_turn = time.monotonic()
            wanted = self._leadership.may_decide() and self._binder.wants_more
            pause = await self._take_turn() if wanted else TICK
            await (self._view.stirred(within=pause) if pause else asyncio.sleep(0))

    async def _take_turn(self) -> float:
        """Decides a run of pods, and says how long there is likely to be nothing more to do."""
        while (now := time.monotonic()) < self.last_turn + SLICE:
            has_room = self._binder.has_room and self._evictor.has_room
            if not (self._leadership.may_decide() and has_room):
                return TICK
            if self._term != self._leadership.term:
                self._begin_term()
            entry = self._queue.pop(now)
            if entry is None:
                return min(self._queue.next_due(now) - now, LONGEST_IDLE)
            attempt = Attempt(self._cluster.pending[entry.uid], entry, self._term, now)
            try:
                await self._try(attempt)
            except Exception as error:  # one pod must not stop the others
                self._outcomes.error(attempt, None, f"internal error: {error!r}", bug=True)
        return 0

    def _begin_term(self) -> None:
        """What we had in mind in an earlier term, another leader has since decided afresh."""
        self._term = self._leadership.term
        self._cluster.trust_nominations()
        self._view.notice(Change.NODES)

    async def _try(self, attempt: Attempt) -> None:
        pod = attempt.pod
        if pod.uid in self._cluster.placed:  # its bind was answered, and the watch is behind
            self._queue.back_off(attempt.entry, attempt.started)
            return
        decision = self._decider.decide(pod)
        self._metrics.decision_seconds.observe(time.monotonic() - attempt.started)
        if isinstance(decision, Placement):
            self._queue.placed(attempt.entry)
            self._view.notice(self._decider.reserve(pod, decision))
            self._outcomes.reserved(pod)
            self._binder.admit(attempt)
            self._spawn(self._binder.carry_out(attempt, decision))
        else:
            preemption = await self._search(preempt(pod, decision, self._decider))
            if pod.uid in self._queue:
                self._failed(attempt, decision, preemption)

    async def _search(self, search: Search) -> Preemption:
        while (result := next(search)) is None:
            if time.monotonic() >= self.last_turn + SLICE:
                await asyncio.sleep(0)
                self.last_turn = time.monotonic()
        return result

    def _failed(self, attempt: Attempt, failure: Failure, preemption: Preemption) -> None:
        pod, now = attempt.pod, time.monotonic()
        stale = bool(preemption.victims) and not self._leadership.may_decide()
        if preemption.outdated or stale:
            self._queue.delay(attempt.entry, until=now)
            return
        self._view.notice(self._cluster.nominate(pod.uid, preemption.node))
        self._outcomes.unschedulable(attempt, failure, preemption)
        if not preemption.victims:
            self._queue.park(attempt.entry, failure.helped_by, now)
            return
        self._metrics.preempting(len(preemption.victims))
        for uid in outranked(pod, preemption.node, self._cluster):
            if uid in self._queue:  # its next attempt writes the change to its status
                self._view.notice(self._cluster.nominate(uid, ""))
        self._evictor.admit(attempt, preemption)
        self._spawn(self._evictor.carry_out(attempt, preemption, failure.helped_by))
