import asyncio
import time

from spread_scheduler.service.event_loop import EventLoop


def test_timers_follow_a_clock_that_counts_the_time_spent_suspended(monkeypatch):
    clocks = {time.CLOCK_BOOTTIME: 1e9 + 0.000_25}
    monkeypatch.setattr(time, "clock_gettime", clocks.get)

    async def wait_for_a_timer():
        loop, fired = asyncio.get_running_loop(), asyncio.Event()
        loop.call_at(loop.time(), fired.set)
        await asyncio.wait_for(fired.wait(), 60)
        return loop.time()

    with asyncio.Runner(loop_factory=EventLoop) as runner:
        assert runner.run(wait_for_a_timer()) == clocks[time.CLOCK_BOOTTIME]
