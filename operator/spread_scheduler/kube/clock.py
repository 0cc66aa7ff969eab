"""Time is the event loop's, so that a test can put a fake clock in its place."""

import asyncio
from collections.abc import Callable

POLL_SECONDS = 0.01


def now() -> float:
    return asyncio.get_running_loop().time()


async def until(done: Callable[[], bool], seconds: float) -> bool:
    """Waits until `done` is true, for that long at most, and says whether it is."""
    deadline = now() + seconds
    while not done() and now() < deadline:
        await asyncio.sleep(POLL_SECONDS)
    return done()
