"""When a new leader may decide. What a revocation does to a bind is in cluster/test_leader.py."""

import asyncio

import msgspec
import pytest

from spread_scheduler.kube.client import ApiError, NoReply, NotSent
from spread_scheduler.kube.clock import now, until
from spread_scheduler.kube.dispatcher import Dispatcher
from spread_scheduler.model import api
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service import revoker
from spread_scheduler.service.fence import Fence
from spread_scheduler.service.revoker import PATIENCE, Revoker
from tests.fake_clock import on_fake_clock
from tests.objects import pod

TAKE_OVER = 10_000  # the resourceVersion
LONG = 10 * PATIENCE


class TakeOver:
    """Revocations end at once, unless `trouble` has an exception or a delay for the namespace."""

    def __init__(self, monkeypatch, **trouble):
        self.leads = True
        self.written = []
        self._trouble = trouble
        self._scheduler = Scheduler(Settings(), now)
        self.fence = Fence(self._scheduler, on_open=lambda: None)
        monkeypatch.setattr(revoker, "revoke_binds", self._revoke)
        writer = Revoker(None, Dispatcher(asyncio.create_task), self.fence, lambda: self.leads)
        self._running = asyncio.create_task(writer.give_up_on_what_hangs())
        self.fence.cover(TAKE_OVER)

    def show(self, name, namespace="shop", version=1, **spec):
        manifest = pod(name, namespace=namespace, **spec)
        manifest["metadata"] |= {"uid": name, "resourceVersion": str(version)}
        shown = parse_pod(msgspec.convert(manifest, api.Pod))
        self._scheduler.set_pod(shown)
        self.fence.on_waiting(shown)

    async def opens_at(self):
        return round(now(), 1) if await until(lambda: not self.fence.awaited, LONG) else None

    async def _revoke(self, _client, waiting, _message, guard):
        trouble = self._trouble.get(waiting.namespace, 0)
        if not guard() or isinstance(trouble, Exception):
            raise trouble if guard() else NotSent
        await asyncio.sleep(trouble)
        self.written.append(waiting.name)


@on_fake_clock
async def test_only_our_pods_from_before_the_take_over_are_written_and_once(monkeypatch):
    take_over = TakeOver(monkeypatch)
    take_over.show("old")
    take_over.show("old")
    take_over.show("new", version=TAKE_OVER + 1)
    take_over.show("theirs", schedulerName="default-scheduler")
    await asyncio.sleep(1)
    assert take_over.written == ["old"]


@on_fake_clock
async def test_an_answered_write_is_awaited_until_the_watch_shows_it_however_long(monkeypatch):
    take_over = TakeOver(monkeypatch)
    take_over.show("old")
    take_over.show("bystander", "other", version=TAKE_OVER + 1)
    assert await take_over.opens_at() is None
    take_over.show("old", version=TAKE_OVER + 2)
    assert not take_over.fence.awaited
    assert not take_over.fence.covered


@on_fake_clock
async def test_writes_that_hang_are_awaited_until_they_hold_up_another_namespace(monkeypatch):
    take_over = TakeOver(monkeypatch, troubled=1000)
    take_over.show("old", "troubled")
    await asyncio.sleep(LONG + 1)
    take_over.show("bystander", version=TAKE_OVER + 1)
    assert await take_over.opens_at() == LONG + PATIENCE
    assert list(take_over.fence.covered) == ["old"]


@pytest.mark.parametrize(
    ("error", "opens_at"),
    [(NoReply("reset"), PATIENCE), (ApiError(429, "TooManyRequests", "later"), None)],
)
@on_fake_clock
async def test_writes_that_fail_are_given_up_and_throttled_ones_are_not(
    monkeypatch, error, opens_at
):
    take_over = TakeOver(monkeypatch, troubled=error)
    take_over.show("old", "troubled")
    assert await take_over.opens_at() == opens_at


@on_fake_clock
async def test_many_writes_that_are_being_answered_are_all_awaited(monkeypatch):
    take_over = TakeOver(monkeypatch, large=0.5)
    take_over.show("bystander", version=TAKE_OVER + 1)
    for number in range(640):
        take_over.show(f"old-{number}", "large")
    await asyncio.sleep(LONG)
    assert len(take_over.written) == len(take_over.fence.awaited) == 640


@on_fake_clock
async def test_nothing_is_written_or_given_up_while_the_lease_has_lapsed(monkeypatch):
    take_over = TakeOver(monkeypatch)
    take_over.leads = False
    take_over.show("old", "troubled")
    take_over.show("bystander", version=TAKE_OVER + 1)
    assert await take_over.opens_at() is None
    assert take_over.written == []
    take_over.leads = True
    assert await until(lambda: take_over.written == ["old"], PATIENCE)


@on_fake_clock
async def test_a_pod_that_the_watch_shows_late_is_awaited_as_long_as_any_other(monkeypatch):
    take_over = TakeOver(monkeypatch, early=1000, late=1000)
    take_over.show("early", "early")
    await asyncio.sleep(PATIENCE - 0.1)
    take_over.show("late", "late", version=2)
    take_over.show("early", "early", version=TAKE_OVER + 1)
    assert await take_over.opens_at() == 2 * PATIENCE
