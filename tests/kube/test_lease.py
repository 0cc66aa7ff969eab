"""The lease's timing. How replicas contend for a real Lease is in cluster/kube/test_lease.py."""

import asyncio
from itertools import count

from msgspec.structs import replace

from spread_scheduler.kube.client import ApiError, NoReply
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.lease import (
    DEADLINE,
    DURATION,
    POLL_EVERY,
    RENEW_EVERY,
    Lease,
    Record,
    Spec,
)
from tests.fake_clock import freeze, on_fake_clock

AWAY = NoReply("connection refused")


class Replica:
    """A lease, and a store that shows it whatever the test or the lease itself last put there."""

    name = "spread-scheduler"

    def __init__(self, holder="", **spec):
        self.error = None
        self.delay = 0
        self.requests = []  # when each was made
        self.changes = []  # the time, and whether the lease was then held
        self._versions = count(1)
        self.show(holder, **spec)
        self.lease = Lease(self, "ours")
        self.lease.on_change = lambda: self.changes.append((round(now(), 1), self.lease.held()))
        self._running = asyncio.create_task(self.lease.run())

    def show(self, holder, **spec):
        self.record = Record({"resourceVersion": str(next(self._versions))}, Spec(holder, **spec))

    @property
    def led_from(self):
        return [at for at, held in self.changes if held]

    async def read(self):
        self.requests.append(now())
        await asyncio.sleep(self.delay)
        if self.error:
            raise self.error
        return self.record

    async def write(self, record):
        await self.read()
        self.record = replace(record, metadata={"resourceVersion": str(next(self._versions))})
        return self.record


@on_fake_clock
async def test_a_leader_that_renews_never_lapses():
    replica = Replica()
    await asyncio.sleep(100 * RENEW_EVERY + 1)
    assert replica.changes == [(0, True)]
    assert replica.requests[2:] == [turn * RENEW_EVERY for turn in range(1, 101)]


@on_fake_clock
async def test_the_deadline_counts_from_the_start_of_the_last_renewal():
    replica = Replica()
    await asyncio.sleep(1)
    replica.delay = 4
    await asyncio.sleep(RENEW_EVERY + 3.5)  # The renewal has been answered, and the next begun.
    replica.error = AWAY
    await asyncio.sleep(RENEW_EVERY + DEADLINE - now() - 0.001)
    assert replica.lease.held()
    await asyncio.sleep(0.001)
    assert not replica.lease.held()
    await asyncio.sleep(DURATION)
    assert replica.changes == [(0, True), (RENEW_EVERY + DEADLINE, False)]


@on_fake_clock
async def test_a_standby_takes_over_once_it_has_seen_no_renewal_for_longer_than_that():
    replica = Replica("theirs")
    for _ in range(30):
        await asyncio.sleep(RENEW_EVERY - 0.1)
        replica.show("theirs")
        await asyncio.sleep(0.1)
    last_seen = now()
    await asyncio.sleep(2 * DURATION)
    assert replica.led_from == [last_seen + DURATION]
    assert DURATION > DEADLINE
    assert (replica.lease.has_predecessor, replica.lease.handover) == (True, None)


@on_fake_clock
async def test_a_standby_waits_as_long_as_the_holder_asked():
    replica = Replica("theirs", lease_duration_seconds=40)
    await asyncio.sleep(60)
    assert replica.led_from == [40]


@on_fake_clock
async def test_a_restarted_process_of_the_same_name_waits_like_any_other():
    replica = Replica("ours", acquire_time="2030-01-01T00:00:00.000000Z")
    await asyncio.sleep(2 * DURATION)
    assert replica.led_from == [DURATION]
    assert (replica.lease.epoch, replica.lease.handover) == (1, None)


@on_fake_clock
async def test_a_standby_counts_neither_an_outage_nor_its_own_freeze():
    replica = Replica("theirs")
    await asyncio.sleep(5.1)
    replica.error = AWAY
    await asyncio.sleep(100)
    replica.error = None
    await asyncio.sleep(5)
    freeze(100)
    await asyncio.sleep(DURATION)
    [led_from] = replica.led_from
    assert 200 + DURATION - 3 * POLL_EVERY <= led_from <= 200 + DURATION + POLL_EVERY


@on_fake_clock
async def test_after_an_outage_the_old_leader_goes_on_in_the_same_epoch():
    replica = Replica()
    await asyncio.sleep(1)
    replica.error = AWAY
    await asyncio.sleep(99.1)
    replica.error = None
    await asyncio.sleep(1)
    assert replica.changes == [(0, True), (DEADLINE, False), (100 + POLL_EVERY, True)]
    assert replica.lease.epoch == 1


@on_fake_clock
async def test_a_frozen_leader_knows_it_before_any_task_has_run():
    replica = Replica()
    await asyncio.sleep(1)
    freeze(DEADLINE)
    assert not replica.lease.held()
    await asyncio.sleep(1)
    assert [held for _, held in replica.changes] == [True, False, True]
    assert replica.lease.epoch == 1


@on_fake_clock
async def test_a_throttled_leader_waits_as_told_but_not_past_its_deadline():
    replica = Replica()
    await asyncio.sleep(1)
    replica.error = ApiError(429, "TooManyRequests", "later", retry_after=60)
    await asyncio.sleep(RENEW_EVERY)
    replica.error = None
    await asyncio.sleep(60)
    assert replica.requests[2:4] == [RENEW_EVERY, RENEW_EVERY + DEADLINE / 4]
    assert replica.changes == [(0, True)]


@on_fake_clock
async def test_a_release_that_hangs_ends_the_lead_at_once_and_is_given_up_in_time():
    replica = Replica()
    await asyncio.sleep(1)
    replica.delay = 1000
    await replica.lease.release(None)
    assert replica.changes[-1] == (1, False)
    assert now() == 1 + DEADLINE / 2
