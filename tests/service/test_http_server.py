"""On a fake clock. The sockets are Unix ones, on which the kernel delivers at once."""

import asyncio
import gc
import socket
import tracemalloc
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

import pytest
from aiohttp import web
from structlog.testing import capture_logs

from spread_scheduler.service import http_server
from spread_scheduler.service.http_server import (
    FIRST_REQUEST_SECONDS,
    IDLE_SECONDS,
    HttpServer,
    Limits,
    keep_running,
)
from tests.fake_clock import on_fake_clock

GET = b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"
MAX_CONNECTIONS, GRACE = 128, 0.5


def now():
    return asyncio.get_running_loop().time()


async def hello(request):
    return web.Response(text="hello")


class Caller:
    def __init__(self, streams):
        self.reader, self.writer = streams

    async def status(self, request=GET):
        self.writer.write(request)
        return int((await self.reader.read(2**16)).split()[1])

    async def closed_at(self):
        with suppress(ConnectionError):
            await self.reader.read()
        return now()


@asynccontextmanager
async def serving(handler=hello, new_a_second=1000):
    listening, address, callers = socket.socket(socket.AF_UNIX), f"\0{uuid4()}", []
    listening.bind(address)
    listening.listen(2000)
    limits = Limits(MAX_CONNECTIONS, new_a_second, GRACE)
    task = asyncio.create_task(HttpServer({"GET /": handler}, limits).serve(listening))

    async def connect():
        callers.append(Caller(await asyncio.open_unix_connection(address)))
        return callers[-1]

    try:
        yield connect
        assert not task.done()
    finally:
        task.cancel()
        for caller in callers:
            caller.writer.close()
        await asyncio.wait([task])


@pytest.mark.parametrize("trickle", [b"", b"G"])
@on_fake_clock
async def test_a_client_that_never_finishes_a_request_is_closed(trickle):
    async with serving() as connect:
        caller = await connect()
        await asyncio.sleep(FIRST_REQUEST_SECONDS - 1)
        caller.writer.write(trickle)
        assert await caller.closed_at() == FIRST_REQUEST_SECONDS


@on_fake_clock
async def test_a_connection_that_was_used_outlasts_the_clients_own_idle_time():
    async with serving() as connect:
        caller = await connect()
        assert await caller.status() == 200
        await asyncio.sleep(90)
        assert await caller.status() == 200
        assert await caller.closed_at() == 90 + IDLE_SECONDS


@on_fake_clock
async def test_silent_clients_make_room_for_one_that_speaks():
    async with serving() as connect:
        regular = await connect()
        silent = [await connect() for _ in range(MAX_CONNECTIONS - 1)]
        await asyncio.sleep(1)
        assert await regular.status() == 200
        silent += [await connect() for _ in range(50)]

        assert await (await connect()).status() == 200
        assert await regular.status() == 200
        await asyncio.sleep(1)
        assert [each.reader.at_eof() for each in silent] == [True] * 51 + [False] * 126


@on_fake_clock
async def test_a_burst_beyond_the_limit_waits_and_loses_no_request():
    async def slow(request):
        await asyncio.sleep(GRACE / 2)
        return await hello(request)

    async with serving(slow) as connect:
        callers = [await connect() for _ in range(2 * MAX_CONNECTIONS)]
        assert set(await asyncio.gather(*(caller.status() for caller in callers))) == {200}


@on_fake_clock
async def test_clients_that_come_and_go_are_let_in_at_a_bounded_rate():
    async with serving(new_a_second=10) as connect:
        for _ in range(100):
            caller = await connect()
            assert await caller.status() == 200
            caller.writer.close()
        assert 8 < now() < 10


@on_fake_clock
async def test_work_for_a_client_that_has_gone_is_dropped():
    dropped = asyncio.Event()

    async def waits(request):
        try:
            await asyncio.Event().wait()
        finally:
            dropped.set()

    async with serving(waits) as connect:
        caller = await connect()
        caller.writer.write(GET)
        await asyncio.sleep(1)
        caller.writer.close()
        await dropped.wait()
        assert now() == 1


@pytest.mark.parametrize(
    "start", [b"\0", GET[:-2] + b"Content-Length: 999999\r\n\r\n"], ids=["malformed", "cut short"]
)
@on_fake_clock
async def test_what_a_client_sent_is_freed_without_the_garbage_collector(start):
    async def reads(request):
        return web.Response(body=await request.read())

    clients, size = 50, 100_000
    async with serving(reads) as connect:
        gc.disable()
        tracemalloc.start()
        try:
            for _ in range(clients):
                caller = await connect()
                caller.writer.write(start + b"x" * size)
                await asyncio.sleep(1)
                caller.writer.close()
            await asyncio.sleep(1)
            kept, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            gc.enable()
    assert kept < clients * size / 4


@on_fake_clock
async def test_only_our_own_errors_are_logged(caplog):
    async def faulty(request):
        return 1 / 0

    async with serving(faulty) as connect:
        with capture_logs() as lines:
            assert await (await connect()).status(b"\x16\x03nonsense\r\n\r\n") == 400
            assert await (await connect()).status(GET.replace(b"/ ", b"/other ")) == 404
            assert await (await connect()).status() == 500
    assert [line["event"] for line in lines] == ["request failed"]
    assert not caplog.records


@on_fake_clock
async def test_a_part_that_fails_is_logged_once_and_started_again():
    starts = []

    async def part():
        starts.append(now())
        raise http_server.CannotListen("the port is taken")

    with capture_logs() as lines, pytest.raises(TimeoutError):
        await asyncio.wait_for(keep_running("webhook", part), 12)
    assert starts == [0, 5, 10]
    assert [(line["part"], line["error"]) for line in lines] == [("webhook", "the port is taken")]
