import asyncio
from itertools import count

import pytest

from spread_scheduler.service import pace as module
from spread_scheduler.service.pace import BURST_SECONDS, Pace
from tests.fake_clock import on_fake_clock


async def started(pace, work):
    async with pace.turn():
        work()
        return asyncio.get_running_loop().time()


@on_fake_clock
async def test_after_a_burst_work_gets_its_share_however_long_the_pause_before_it():
    pace = Pace(0.25)
    await asyncio.sleep(1000)
    starts = await asyncio.gather(*(started(pace, lambda: pace.charge(0.125)) for _ in range(7)))
    assert BURST_SECONDS == 1
    assert starts == [1000, 1000, 1000, 1000.5, 1001, 1001.5, 1002]


@on_fake_clock
async def test_work_that_fails_is_charged_its_processor_time_too(monkeypatch):
    monkeypatch.setattr(module.time, "thread_time", count(step=2).__next__)
    pace = Pace(0.5)
    with pytest.raises(ZeroDivisionError):
        await started(pace, lambda: pace.run(lambda: 1 / 0))
    assert await started(pace, list) == 4 - BURST_SECONDS
