"""uvloop: with a clock that the lease and the metrics can rely on, and on a further thread."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future

import uvloop

_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class EventLoop(uvloop.Loop):
    def time(self) -> float:
        """uvloop's own counts whole milliseconds, more than a decision takes. It also stands still
        while the machine is suspended, in which time another replica can take the lease."""
        return time.clock_gettime(_CLOCK)


async def on_a_thread(
    name: str, work: Callable[[Future[None]], Coroutine[None, None, None]], stop_seconds: float
) -> None:
    """Runs `work` on a loop of its own. Cancelling this sets the future that it was given."""
    stop: Future[None] = Future()
    ended: Future[None] = Future()

    def run() -> None:
        try:
            ended.set_result(uvloop.run(work(stop)))
        except Exception as error:
            ended.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    end = asyncio.wrap_future(ended)
    try:
        await asyncio.shield(end)
    finally:
        if not ended.done():
            stop.set_result(None)
        await asyncio.wait([end], timeout=stop_seconds)
