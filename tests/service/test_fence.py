import asyncio
import time
from types import SimpleNamespace

import msgspec

from spread_scheduler.model import api
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service import fence
from spread_scheduler.service.wakeup import Wakeup
from tests.objects import pod


def test_a_pod_that_the_watch_shows_late_is_awaited_as_long_as_any_other(monkeypatch):
    scheduler = Scheduler(Settings(), time.monotonic)
    informers = SimpleNamespace(pods=None, on_waiting=[], on_settled=[])
    monkeypatch.setattr(fence, "PATIENCE", 0)  # so that a spell is one turn of the event loop

    def show(name, version):
        manifest = pod(name, namespace=name)
        manifest["metadata"] |= {"uid": name, "resourceVersion": str(version)}
        shown = parse_pod(msgspec.convert(manifest, api.Pod))
        scheduler.set_pod(shown)
        informers.on_waiting[0](shown)

    async def held_back_after_each_spell():
        fenced = fence.Fence(None, scheduler, informers, Wakeup(scheduler), lambda: True)
        fenced.cover(10)
        show("early", 1)
        patience = asyncio.create_task(fenced._stop_awaiting_what_hangs())
        await asyncio.sleep(0)
        show("late", 2)
        show("early", 11)
        held_back = []
        for _ in range(2):
            await asyncio.sleep(0)
            held_back.append(fenced.holds_back)
        patience.cancel()
        return held_back

    assert asyncio.run(held_back_after_each_spell()) == [True, False]
