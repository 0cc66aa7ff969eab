import asyncio
import cProfile
import random
from collections import Counter

import pytest

from spread_scheduler.kube.clock import now
from spread_scheduler.kube.dispatcher import (
    FAR_BEHIND,
    NARROW_WINDOW,
    SHARED_SEATS,
    SLOW_SECONDS,
    Dispatcher,
    Write,
)
from tests.fake_clock import on_fake_clock

HANGS = 1000


class Writes:
    """Writes that only take time, and when each started."""

    def __init__(self):
        self.dispatcher = Dispatcher(asyncio.create_task)
        self.started = []
        self.in_flight = Counter()

    def submit(self, kind, namespace, seconds, count=1):
        async def write():
            self.started.append((kind, namespace, now()))
            self.in_flight[kind, namespace] += 1
            await asyncio.sleep(seconds)
            self.in_flight[kind, namespace] -= 1

        for _ in range(count):
            self.dispatcher.submit(kind, namespace, write)
        return write

    def times(self, namespace):
        return [at for _, within, at in self.started if within == namespace]


@pytest.mark.parametrize("kind", Write)
@on_fake_clock
async def test_a_write_starts_at_once_when_there_is_no_other(kind):
    writes = Writes()
    writes.submit(kind, "shop", 1)
    await asyncio.sleep(0)
    assert writes.started == [(kind, "shop", 0)]


@on_fake_clock
async def test_namespaces_take_turns_for_a_window():
    writes, window = Writes(), Write.BIND.window
    writes.submit(Write.BIND, "large", 0.01, count=1000)
    writes.submit(Write.BIND, "small", 0.01, count=window // 2)
    await asyncio.sleep(0.005)
    assert len(writes.started) == window
    await asyncio.sleep(1)
    assert writes.times("small") == [0.01] * (window // 2)
    assert len(writes.times("large")) == 1000


@on_fake_clock
async def test_a_slow_write_leaves_the_window_and_keeps_its_namespaces_others_outside():
    writes = Writes()
    writes.submit(Write.BIND, "troubled", 1)
    await asyncio.sleep(SLOW_SECONDS - 0.001)
    assert writes.dispatcher.in_window(Write.BIND) == 1
    await asyncio.sleep(0.002)
    writes.submit(Write.BIND, "troubled", 1)
    assert writes.dispatcher.in_window(Write.BIND) == 0
    writes.submit(Write.BIND, "shop", 1)
    assert writes.dispatcher.in_window(Write.BIND) == 1

    await asyncio.sleep(2)
    writes.submit(Write.BIND, "troubled", 1)
    assert writes.dispatcher.in_window(Write.BIND) == 1


@on_fake_clock
async def test_after_one_slow_write_a_burst_comes_back_into_the_window():
    writes = Writes()
    writes.submit(Write.BIND, "shop", 2 * SLOW_SECONDS)
    writes.submit(Write.BIND, "shop", 0.03, count=5000)
    await asyncio.sleep(1)
    assert writes.in_flight.total() == writes.dispatcher.in_window(Write.BIND) == Write.BIND.window


@on_fake_clock
async def test_a_namespace_whose_writes_all_time_out_at_once_stays_outside():
    writes = Writes()
    writes.submit(Write.BIND, "troubled", 10, count=1000)
    await asyncio.sleep(SLOW_SECONDS + 0.05)
    for _ in range(400):
        assert writes.dispatcher.in_window(Write.BIND) == 0
        await asyncio.sleep(0.1)


@pytest.mark.parametrize("kind", Write)
@on_fake_clock
async def test_beside_a_namespace_that_hangs_a_write_waits_until_those_are_slow_at_most(kind):
    writes = Writes()
    writes.submit(kind, "troubled", HANGS, count=300)
    writes.submit(kind, "shop", 0.01)
    await asyncio.sleep(1)
    assert writes.times("shop")[0] <= SLOW_SECONDS
    assert writes.in_flight[kind, "troubled"] == kind.in_a_lane


@on_fake_clock
async def test_with_every_shared_seat_taken_a_namespace_still_gets_one():
    writes = Writes()
    for number in range(10):
        writes.submit(Write.BIND, f"troubled-{number}", HANGS, count=100)
    await asyncio.sleep(10)
    assert writes.in_flight.total() == 10 + SHARED_SEATS
    writes.submit(Write.BIND, "shop", 0.01, count=2)
    await asyncio.sleep(1)
    assert writes.times("shop") == [10, 10.01]


@pytest.mark.parametrize("kind", [Write.BIND, Write.RANK, Write.CONDITION])
@on_fake_clock
async def test_events_that_hang_in_every_namespace_leave_other_kinds_a_whole_lane(kind):
    writes = Writes()
    for number in range(100):
        writes.submit(Write.EVENT, f"team-{number}", HANGS, count=20)
    await asyncio.sleep(10)
    writes.submit(kind, "shop", 0.01, count=kind.in_a_lane)
    await asyncio.sleep(1)
    assert writes.times("shop") == [10] * kind.in_a_lane


@on_fake_clock
async def test_a_freed_seat_goes_to_the_most_important_kind():
    writes = Writes()
    writes.submit(Write.BIND, "leaving", 5, count=2)
    for number in range(SHARED_SEATS - 1):
        writes.submit(Write.VOLUME, f"troubled-{number}", HANGS, count=2)
    await asyncio.sleep(4)
    writes.submit(Write.MOVE, "moving", HANGS, count=2)
    writes.submit(Write.BIND, "binding", HANGS, count=2)
    await asyncio.sleep(10)
    assert (writes.times("binding"), writes.times("moving")) == ([4, 5], [4])


@on_fake_clock
async def test_repairs_of_a_whole_cluster_stay_within_their_window():
    writes = Writes()
    for number in range(500):
        writes.submit(Write.RANK, f"team-{number}", 0.01, count=4)
    await asyncio.sleep(10)
    assert max(Counter(at for *_, at in writes.started).values()) == Write.RANK.window
    assert len(writes.started) == 2000


@on_fake_clock
async def test_events_give_way_to_a_backlog_of_binds_and_catch_up_after_it():
    writes = Writes()
    writes.submit(Write.BIND, "shop", 0.01, count=100 * Write.BIND.window)
    writes.submit(Write.EVENT, "shop", 0.01, count=2000)
    await asyncio.sleep(0.905)
    assert writes.in_flight[Write.EVENT, "shop"] == NARROW_WINDOW
    await asyncio.sleep(0.1 + SLOW_SECONDS + 0.02)
    assert writes.in_flight[Write.EVENT, "shop"] == Write.EVENT.window


@on_fake_clock
async def test_events_do_not_give_way_to_a_few_binds():
    writes = Writes()
    writes.submit(Write.BIND, "shop", 0.01, count=Write.BIND.window // 2)
    writes.submit(Write.EVENT, "shop", 0.01, count=100)
    assert writes.dispatcher.in_window(Write.EVENT) == Write.EVENT.window


@on_fake_clock
async def test_events_that_are_far_behind_keep_up_with_the_binds():
    writes, behind = Writes(), Counter()

    async def event():
        behind["now"] -= 1
        await asyncio.sleep(0.01)

    async def bind():
        await asyncio.sleep(0.01)
        behind["now"] += 1
        behind["most"] = max(behind.values())
        writes.dispatcher.submit(Write.EVENT, "shop", event)

    for _ in range(3 * FAR_BEHIND):
        writes.dispatcher.submit(Write.BIND, "shop", bind)
    await asyncio.sleep(60)
    assert behind["now"] == 0
    assert FAR_BEHIND <= behind["most"] <= FAR_BEHIND + 2 * Write.BIND.window


@on_fake_clock
async def test_the_newest_write_of_the_longest_lane_is_shed():
    writes, at_once = Writes(), Write.EVENT.window
    writes.submit(Write.EVENT, "troubled", 1, count=at_once + 2)
    newest = writes.submit(Write.EVENT, "troubled", 1)
    writes.submit(Write.EVENT, "shop", 1)
    assert writes.dispatcher.shed(Write.EVENT, beyond=4) is None
    assert writes.dispatcher.shed(Write.EVENT, beyond=3) is newest
    await asyncio.sleep(10)
    assert len(writes.started) == at_once + 3
    assert writes.dispatcher.is_done_with(Write.EVENT)


@on_fake_clock
async def test_a_call_gives_the_result_or_the_error_and_is_not_made_once_cancelled():
    writes, made = Writes(), []

    async def divide(by):
        made.append(by)
        return 6 / by

    def call(by):
        return writes.dispatcher.call(Write.MOVE, "shop", lambda: divide(by))

    writes.submit(Write.MOVE, "shop", 1, count=Write.MOVE.in_a_lane)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(call(1), 0.5)
    assert await call(2) == 3
    with pytest.raises(ZeroDivisionError):
        await call(0)
    assert made == [2, 0]


@pytest.mark.parametrize("seed", range(10))
@on_fake_clock
async def test_no_limit_is_passed_and_no_write_waits_beside_a_free_seat(seed):
    dice, writes, submitted = random.Random(seed), Writes(), Counter()
    for _ in range(100):
        lane = dice.choice([Write.BIND, Write.DELETION, Write.EVENT]), dice.choice("abcd")
        count = dice.randint(1, 40)
        writes.submit(*lane, dice.choice([0.01, 0.1, 0.5, 20]), count)
        submitted[lane] += count
        await asyncio.sleep(dice.random() / 10)
        await asyncio.sleep(0.000_01)  # in which the writes that were given a seat start

        in_flight = +writes.in_flight
        borrowed = in_flight.total() - len(in_flight)
        assert borrowed <= SHARED_SEATS
        waiting = submitted - Counter((kind, within) for kind, within, _ in writes.started)
        for kind, within in submitted:
            seats, in_window = in_flight[kind, within], writes.dispatcher.in_window(kind)
            assert seats <= kind.in_a_lane
            assert in_window <= kind.window
            narrowest = NARROW_WINDOW if kind is Write.EVENT else kind.window
            if waiting[kind, within] and in_window < narrowest:
                assert seats == kind.in_a_lane or (seats and borrowed >= kind.shared_seats)

    await asyncio.sleep(HANGS)
    assert len(writes.started) == submitted.total()
    assert writes.dispatcher.is_done_with(*Write)


@on_fake_clock
async def test_a_write_costs_no_more_beside_many_lanes_that_hang():
    async def calls_beside(namespaces):
        writes, profile = Writes(), cProfile.Profile()
        for number in range(namespaces):
            writes.submit(Write.EVENT, f"team-{number}", HANGS, count=10)
        await asyncio.sleep(HANGS / 10)
        with profile:
            writes.submit(Write.EVENT, "shop", 0.01, count=20)
            await asyncio.sleep(1)
        assert len(writes.times("shop")) == 20
        return sum(
            entry.callcount for entry in profile.getstats() if "dispatcher" in str(entry.code)
        )

    assert 0 < await calls_beside(1000) <= await calls_beside(100)
