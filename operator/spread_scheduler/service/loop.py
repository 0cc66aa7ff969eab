"""The one task that steps the Scheduler, and only as fast as its writes are answered."""

import asyncio
from collections.abc import Callable

from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.scheduling.actions import Action, Bind
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.wakeup import TICK, Wakeup

LONGEST_IDLE = 1.0
SLICE = 0.01  # after which the watches, the lease and the probes get a turn
# A decision goes stale while its write waits, so none is made while one of these windows is full.
DECIDED = (Write.BIND, Write.VOLUME, Write.PREEMPTION)
# Of the binds that could collide with another scheduler's, only 4 are on their way at a time. One
# that takes over 25 ms makes room. Those in a slow lane do not count, or it would hold up others.
RACING_BINDS, RACING_TURN = 4, 0.025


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
        self._rivals = informers.rivals
        self._racing: dict[str, float] = {}  # by the pod's uid, until when its bind counts
        self._wakeup = wakeup
        self._leadership = leadership
        self._carry_out = carry_out
        self._is_ahead = False
        dispatcher.on_progress = self._on_progress
        informers.on_settled.append(self._on_settled)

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
        if len(self._racing) >= RACING_BINDS:
            self._racing = {uid: end for uid, end in self._racing.items() if end > self._now()}
        return len(self._racing) < RACING_BINDS and all(
            self._dispatcher.in_window(kind) < self._dispatcher.window(kind) for kind in DECIDED
        )

    def _note_if_racing(self, bind: Bind) -> None:
        pod, now = bind.attempt.pod, self._now()
        if self._dispatcher.is_slow(Write.BIND, pod.namespace):
            return
        if self._rivals.contest(pod, bind.placement.node, now):
            self._racing[pod.uid] = now + RACING_TURN

    def _on_settled(self, uid: str) -> None:
        """What our watch has shown, the other scheduler's has too."""
        if self._racing.pop(uid, None):
            self._on_progress()

    def _wants_more(self) -> bool:
        """Deciding in runs, and not once for each reply, keeps the columns in the CPU's cache."""
        binds, window = self._dispatcher.in_window(Write.BIND), self._dispatcher.window(Write.BIND)
        return binds <= window / 2 and self._has_room()

    def _on_progress(self) -> None:
        if self._is_ahead and self._wants_more():
            self._wakeup.wake()
        self._wakeup.wake_if_due()

    async def _take_turn(self) -> None:
        """Steps the Scheduler for one slice, or sleeps once it has nothing to do."""
        while self.silent_for < SLICE and self._may_decide() and self._has_room():
            if action := self._scheduler.step():
                self._carry_out(action)
                if isinstance(action, Bind):
                    self._note_if_racing(action)
            elif (idle := self._scheduler.next_due() - self._now()) > 0:
                await self._wakeup.idle(min(idle, LONGEST_IDLE))
                return
        await asyncio.sleep(0)
