"""When a watch counts as fresh. What a real server sends is in cluster/kube/test_watch.py."""

import asyncio
from contextlib import asynccontextmanager
from itertools import pairwise

from structlog.testing import capture_logs

from spread_scheduler.kube.client import TIMEOUT_SECONDS, ApiError, NoReply
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.listing import Names
from spread_scheduler.kube.retry import LONGEST_PAUSE
from spread_scheduler.kube.watch import (
    ABSENT_SECONDS,
    CATCH_UP_SECONDS,
    GRACE_SECONDS,
    SLOW_LIST_SECONDS,
    STREAM_SECONDS,
    Watch,
)
from spread_scheduler.model.api import Object
from tests.fake_clock import on_fake_clock

FOR_EVER = 10_000


class Quiet:
    """A watch of a resource that has no objects. The test says how long each read takes."""

    path = "/api/v1/pods"

    def __init__(self, optional=False, **timing):
        self.answers_after = 0
        self.list_takes = 0
        self.stream_lasts = None  # or else as long as was asked for
        self.error = None
        vars(self).update(timing)
        self.peeks, self.lists, self.streams, self.states = [], [], [], []
        self.watch = Watch(self, Object, print, print, self._on_state, optional=optional)
        self._running = asyncio.create_task(self.watch.run())

    def _on_state(self):
        self.states.append((round(now(), 3), self.watch.fresh))

    async def peek(self, timeout):
        self.peeks.append((now(), timeout))
        await asyncio.sleep(min(self.answers_after, timeout))
        if self.error or self.answers_after > timeout:
            raise self.error or NoReply("timed out")
        return Names(resource_version="7")

    async def list(self, _on_item, on_first_page, _cached_since):
        self.lists.append(now())
        on_first_page(Names(resource_version="7"))
        await asyncio.sleep(self.list_takes)

    @asynccontextmanager
    async def stream(self, _version, seconds):
        self.streams.append(seconds)
        await asyncio.sleep(self.answers_after)
        yield self._nothing_for(self.stream_lasts or seconds)

    async def _nothing_for(self, seconds):
        await asyncio.sleep(seconds)
        for chunk in ():
            yield chunk


@on_fake_clock
async def test_streams_that_end_on_time_leave_the_view_fresh():
    quiet = Quiet()
    await asyncio.sleep(600)
    assert (quiet.states, quiet.lists) == ([(0, True)], [0])
    assert len(set(quiet.streams)) > 1, "all watches would come back at the same moment"
    assert all(STREAM_SECONDS[0] <= seconds <= STREAM_SECONDS[1] for seconds in quiet.streams)


@on_fake_clock
async def test_a_stream_that_outlasts_its_time_is_silent_and_is_caught_up_with_no_list():
    quiet = Quiet(stream_lasts=FOR_EVER)
    await asyncio.sleep(1)
    quiet.stream_lasts = None
    with capture_logs() as logged:
        await asyncio.sleep(60)
    _, broken, restored = quiet.states
    assert broken == (quiet.streams[0] + GRACE_SECONDS, False)
    assert CATCH_UP_SECONDS < restored[0] - broken[0] < CATCH_UP_SECONDS + LONGEST_PAUSE
    assert logged[0]["error"] == "the watch went silent"
    assert quiet.lists == [0]


@on_fake_clock
async def test_streams_that_end_early_prove_nothing():
    quiet = Quiet(stream_lasts=CATCH_UP_SECONDS / 2)
    await asyncio.sleep(60)
    assert quiet.states == [(0, True), (CATCH_UP_SECONDS / 2, False)]


@on_fake_clock
async def test_after_a_reconnect_a_whole_short_stream_must_pass():
    quiet = Quiet()
    await asyncio.sleep(3)
    quiet.watch.reconnect()
    assert not quiet.watch.fresh
    await asyncio.sleep(60)
    assert quiet.states == [(0, True), (3, False), (3 + CATCH_UP_SECONDS, True)]


@on_fake_clock
async def test_a_slow_list_must_be_caught_up_with_and_a_quick_one_need_not():
    quick, slow = Quiet(list_takes=SLOW_LIST_SECONDS - 1), Quiet(list_takes=SLOW_LIST_SECONDS)
    await asyncio.sleep(60)
    assert quick.states == [(SLOW_LIST_SECONDS - 1, True)]
    assert slow.states == [(SLOW_LIST_SECONDS, False), (SLOW_LIST_SECONDS + CATCH_UP_SECONDS, True)]


@on_fake_clock
async def test_a_server_that_is_slow_to_answer_is_waited_for_ever_longer():
    slow, dead = Quiet(answers_after=30), Quiet(answers_after=FOR_EVER)
    await asyncio.sleep(600)
    assert [timeout for _, timeout in slow.peeks[:4]] == [5, 10, 20, 40]
    assert [fresh for _, fresh in slow.states] == [False, True]
    assert dead.peeks[-1][1] == TIMEOUT_SECONDS


@on_fake_clock
async def test_a_throttled_watch_waits_as_told():
    quiet = Quiet(error=ApiError(429, "TooManyRequests", "later", retry_after=7))
    await asyncio.sleep(600)
    pauses = [then - first for (first, _), (then, _) in pairwise(quiet.peeks)]
    assert 7 < min(pauses) <= max(pauses) <= 7 + LONGEST_PAUSE


@on_fake_clock
async def test_an_optional_kind_holds_nothing_up_and_is_looked_for_again():
    quiet = Quiet(optional=True, error=ApiError(404, "NotFound", "no such resource"))
    await asyncio.sleep(1)
    assert quiet.states == [(0, True)]
    quiet.error = None
    await asyncio.sleep(2 * ABSENT_SECONDS)
    assert quiet.lists == [ABSENT_SECONDS]
