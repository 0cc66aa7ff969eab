"""Keeps work that strangers can ask for within a share of the time, so that scheduling goes on."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

BURST_SECONDS = 1.0  # of unused time that may be saved up

T = TypeVar("T")


class Pace:
    """Callers take turns, in order. Each waits until what the earlier ones used is paid for."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._lock = asyncio.Lock()
        self._paid_until = -math.inf

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        now = asyncio.get_running_loop().time
        async with self._lock:
            if self._paid_until > now():
                await asyncio.sleep(self._paid_until - now())
            self._paid_until = max(self._paid_until, now() - BURST_SECONDS)
            yield

    def charge(self, seconds: float) -> None:
        self._paid_until += seconds / self._share

    def run(self, work: Callable[[], T]) -> T:
        """Charges the processor time that it takes, which waiting for a core does not add to."""
        before = time.thread_time()
        try:
            return work()
        finally:
            self.charge(time.thread_time() - before)
