"""The one task that steps the Scheduler, and only as fast as its writes are answered."""

import asyncio
from collections.abc import Callable

from spread_scheduler.kube.dispatcher import SLOW_SECONDS, Dispatcher, Write
from spread_scheduler.scheduling.actions import Action
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.wakeup import TICK, Wakeup

LONGEST_IDLE = 1.0
SLICE = 0.01  # after which the watches, the lease and the probes get a turn
# A decision goes stale while its write waits, so none is made while one of these windows is full.
DECIDED = (Write.BIND, Write.VOLUME, Write.PREEMPTION)
# While another scheduler is active and could pick the same room, allow 4 unanswered binds per
# 25 ms. That is no slower than a window full of slow binds.
RACING_BINDS = 4
RACING_TURN = SLOW_SECONDS * RACING_BINDS / Write.BIND.window
RACING_SECONDS = 0.5


class Loop:
    def __init__(
        self,
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        informers: Informers,
        wakeup: Wakeup,
        leadership: Leadership,
        carry_out: Callable[[Action], None],
    ) -> None:
        self._now = asyncio.get_running_loop().time
        self._last_turn = self._now()
        self._dispatcher = dispatcher
        self._scheduler = scheduler
        self._informers = informers
        self._wakeup = wakeup
        self._leadership = leadership
        self._carry_out = carry_out
        self._is_ahead = False
        dispatcher.on_progress = self._on_progress

    @property
    def silent_for(self) -> float:
        """The seconds since the loop last turned. Any thread may ask."""
        return self._now() - self._last_turn

    async def run(self) -> None:
        while True:
            self._last_turn = self._now()
            self._is_ahead = not self._wants_more()
            if self._may_decide() and not self._is_ahead:
                await self._take_turn()
            else:
                await self._wakeup.sleep(RACING_TURN if self._is_ahead else TICK)

    def _may_decide(self) -> bool:
        if not self._leadership.may_decide():
            self._scheduler.interrupt()
            return False
        if self._scheduler.epoch != self._leadership.epoch:
            self._scheduler.start_leading(self._leadership.epoch)
        return True

    def _has_room(self) -> bool:
        dispatcher, now = self._dispatcher, self._now()
        racing = now - self._informers.others_scheduled_at < RACING_SECONDS
        if racing and dispatcher.started_since(Write.BIND, now - RACING_TURN) >= RACING_BINDS:
            return False
        return all(dispatcher.in_window(kind) < kind.window for kind in DECIDED)

    def _wants_more(self) -> bool:
        """Deciding in runs, and not once for each reply, keeps the columns in the CPU's cache."""
        return self._dispatcher.in_window(Write.BIND) <= Write.BIND.window / 2 and self._has_room()

    def _on_progress(self) -> None:
        if self._is_ahead and self._wants_more():
            self._wakeup.wake()
        self._wakeup.wake_if_due()

    async def _take_turn(self) -> None:
        """Steps the Scheduler for one slice, or sleeps once it has nothing to do."""
        while self.silent_for < SLICE and self._may_decide() and self._has_room():
            if action := self._scheduler.step():
                self._carry_out(action)
            elif (idle := self._scheduler.next_due() - self._now()) > 0:
                await self._wakeup.idle(min(idle, LONGEST_IDLE))
                return
        await asyncio.sleep(0)
