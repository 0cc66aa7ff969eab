"""Runs an `async def` test on an event loop whose clock jumps to the next timer. It starts at 0."""

import asyncio
from functools import partial, wraps

import looptime

END = 100_000  # seconds, at which a test that waits for ever fails


def on_fake_clock(test):
    @wraps(test)
    def run(*arguments, **fixtures):
        new_loop = partial(looptime.new_event_loop, start=0, noop_cycles=0)
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(asyncio.wait_for(test(*arguments, **fixtures), END))

    return run


def freeze(seconds):
    """That much time passes, in which nothing runs."""
    loop = asyncio.get_running_loop()
    loop.setup_looptime(start=loop.time() + seconds, noop_cycles=0)
