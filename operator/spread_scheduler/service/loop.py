"""The one task that steps the Scheduler, and hands each action to whoever carries it out."""

import asyncio
import time
from collections.abc import Callable, Coroutine

from spread_scheduler.scheduling.actions import (
    Action,
    Bind,
    InternalError,
    Preempt,
    Unschedulable,
    UpkeepError,
)
from spread_scheduler.scheduling.rank_repairs import Rerank
from spread_scheduler.scheduling.rebalancing.move import MoveEnded, MoveWrite
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.binder import RACING_TURN, Binder
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.mover import Mover
from spread_scheduler.service.outcomes import Outcomes
from spread_scheduler.service.preemptor import Preemptor
from spread_scheduler.service.reranker import Reranker
from spread_scheduler.service.wakeup import TICK, Wakeup

LONGEST_IDLE = 1.0
SLICE = 0.01  # after which the watches, the lease and the probes get a turn


class Loop:
    def __init__(
        self,
        scheduler: Scheduler,
        wakeup: Wakeup,
        leadership: Leadership,
        binder: Binder,
        preemptor: Preemptor,
        reranker: Reranker,
        mover: Mover,
        outcomes: Outcomes,
        spawn: Callable[[Coroutine[None, None, None]], None],
    ) -> None:
        self.last_turn = time.monotonic()
        self._scheduler = scheduler
        self._wakeup = wakeup
        self._leadership = leadership
        self._binder = binder
        self._preemptor = preemptor
        self._reranker = reranker
        self._mover = mover
        self._outcomes = outcomes
        self._spawn = spawn

    async def run(self) -> None:
        while True:
            self.last_turn = time.monotonic()
            if self._may_step() and self._binder.wants_more:
                await self._take_turn()
            else:
                await self._wakeup.sleep(TICK if self._binder.has_capacity else RACING_TURN)

    def _may_step(self) -> bool:
        if not self._leadership.may_decide():
            self._scheduler.interrupt()
            return False
        if self._scheduler.epoch != self._leadership.epoch:
            self._scheduler.start_leading(self._leadership.epoch)
        return self._binder.has_capacity and self._preemptor.has_capacity

    async def _take_turn(self) -> None:
        """Steps the Scheduler for one slice, or sleeps once it has nothing to do."""
        while time.monotonic() < self.last_turn + SLICE and self._may_step():
            if action := self._scheduler.step():
                self._start(action)
            elif (idle := self._scheduler.next_due() - time.monotonic()) > 0:
                await self._wakeup.idle(min(idle, LONGEST_IDLE))
                return
        await asyncio.sleep(0)

    def _start(self, action: Action) -> None:
        match action:
            case Bind():
                self._outcomes.reserved(action.attempt)
                self._spawn(self._binder.start(action))
            case Preempt():
                self._outcomes.unschedulable(action)
                self._spawn(self._preemptor.start(action))
            case Unschedulable():
                self._outcomes.unschedulable(action)
            case Rerank():
                self._spawn(self._reranker.carry_out(action))
            case MoveWrite():
                self._spawn(self._mover.carry_out(action))
            case MoveEnded():
                self._mover.ended(action)
            case UpkeepError():
                self._outcomes.upkeep_error(action.error)
            case InternalError():
                self._outcomes.internal_error(action.attempt, None, action.error)
