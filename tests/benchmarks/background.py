"""Work that goes on beside a measurement, on the API client's loop."""

import asyncio
import time
from contextlib import contextmanager, suppress


@contextmanager
def in_background(api, work):
    """Runs a coroutine until the block ends. If it failed, so does the block."""

    async def start():
        return asyncio.create_task(work)

    async def stop():
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    task = api.run(start())
    try:
        yield task
    finally:
        api.run(stop())


async def paced(per_second, act, items):
    """Starts `act(item)` on a fixed timetable, however long the earlier ones take."""
    start = time.monotonic()
    async with asyncio.TaskGroup() as group:
        for index, item in enumerate(items):
            await asyncio.sleep(start + index / per_second - time.monotonic())
            group.create_task(act(item))
