"""Lets the scheduling loop sleep until there may be something to decide."""

import asyncio
import math
from contextlib import suppress

from spread_scheduler.kube.clock import now
from spread_scheduler.scheduling.scheduler import Scheduler

TICK = 0.1  # how often anything that is polled is looked at


class Wakeup:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._woken = asyncio.Event()
        self._idle_until = -math.inf

    def wake(self) -> None:
        self._woken.set()

    def wake_if_due(self) -> None:
        """To be called after the Scheduler has been told of anything."""
        if self._idle_until > -math.inf and self._scheduler.next_due() < self._idle_until:
            self.wake()

    async def sleep(self, seconds: float) -> None:
        """Until `wake`, or for that long."""
        self._woken.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()

    async def idle(self, seconds: float) -> None:
        """As `sleep`, but also until the Scheduler has work."""
        self._idle_until = now() + seconds
        try:
            await self.sleep(seconds)
        finally:
            self._idle_until = -math.inf
