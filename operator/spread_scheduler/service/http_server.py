"""An HTTP server that no client can use to take the scheduler's files or memory.

It accepts connections itself, since asyncio's servers accept without limit. With every place
taken, the connection that has been quiet for longest makes room, so that silent clients cannot
lock others out either.

No exception is left to aiohttp. Its traceback would hold the connection's buffers in a cycle, and
this process seldom collects cycles.
"""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, NoReturn

import structlog
from aiohttp import web

from spread_scheduler.kube.clock import POLL_SECONDS
from spread_scheduler.service.pace import Pace

FIRST_REQUEST_SECONDS = 10.0
# Go's clients close an idle connection after 90 s. Closing first could cut off a request.
IDLE_SECONDS = 120.0
RETRY_SECONDS = 5.0
_BUFFER_BYTES = 2**15  # of a connection, in the kernel and again in aiohttp
_BATCH = 16  # accepted in one turn of the loop
_BACKLOG = 2048  # these wait in the kernel, and take none of our files

Handler = Callable[[web.BaseRequest], Awaitable[web.Response]]

log = structlog.get_logger()


class CannotListen(Exception):
    pass


class Limits(NamedTuple):
    connections: int
    new_a_second: int  # a TLS handshake takes a millisecond or two
    grace: float  # for this many seconds after it was last heard, a connection need not make room


class Address(NamedTuple):
    host: str  # empty for every address
    port: int

    def listen(self) -> socket.socket:
        """Raises CannotListen."""
        both = not self.host and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both or ":" in self.host else socket.AF_INET
        try:
            return socket.create_server(self, family=family, backlog=_BACKLOG, dualstack_ipv6=both)
        except OSError as error:
            message = f"cannot listen on {self.host}:{self.port}: {error.strerror}"
            raise CannotListen(message) from None


async def keep_running(part: str, work: Callable[[], Awaitable[object]]) -> NoReturn:
    """For what scheduling can do without: a failure is logged, and the work is started again."""
    reported = ""
    while True:
        try:
            await work()
        except Exception as error:
            if str(error) != reported:
                reported, is_bug = str(error), not isinstance(error, CannotListen)
                log.error("part failed", part=part, error=reported, exc_info=is_bug)
        await asyncio.sleep(RETRY_SECONDS)


@dataclass(slots=True)
class _Connection:
    deadline: asyncio.Timeout
    last_heard: float

    def close_at(self, when: float) -> None:
        if not self.deadline.expired():
            self.deadline.reschedule(when)


class _Protocol(web.RequestHandler):
    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """For a malformed request, of which aiohttp would log a traceback."""
        if exc:
            exc.__traceback__ = exc.__context__ = exc.__cause__ = None
        response = web.Response(status=status)
        response.force_close()
        return response


class HttpServer(web.Server):
    def __init__(
        self, routes: Mapping[str, Handler], limits: Limits, tls: ssl.SSLContext | None = None
    ) -> None:
        """A route is written "GET /healthz"."""
        super().__init__(self._route, handler_cancellation=True)
        self._routes = routes
        self._tls = tls
        self._limits = limits
        self._pace = Pace(1)
        self._open: dict[web.RequestHandler, _Connection] = {}  # the quietest first

    async def serve(self, listening: socket.socket) -> NoReturn:
        """Closes the socket, and every connection, when it is cancelled."""
        listening.setblocking(False)
        listening.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        with listening:
            async with asyncio.TaskGroup() as group:
                while True:
                    try:
                        batch = [(await self._loop.sock_accept(listening))[0]]
                    except OSError:  # the process is out of files, or the client has gone
                        await asyncio.sleep(self._limits.grace)
                        continue
                    with suppress(OSError):  # nobody else is waiting
                        while len(batch) < _BATCH:
                            batch.append(listening.accept()[0])
                    for accepted in batch:
                        group.create_task(self._attend(accepted))
                    await asyncio.sleep(0)
                    async with self._pace.turn():
                        self._pace.charge(len(batch) / self._limits.new_a_second)
                    await self._make_room()

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        super().connection_lost(handler, exc)
        if connection := self._open.get(handler):
            connection.close_at(0)

    async def _make_room(self) -> None:
        while (excess := len(self._open) - self._limits.connections) > 0:
            for connection in islice(self._open.values(), excess):
                if self._loop.time() >= connection.last_heard + self._limits.grace:
                    connection.close_at(0)
            await asyncio.sleep(POLL_SECONDS)

    async def _attend(self, accepted: socket.socket) -> None:
        """Lasts as long as the connection, which always ends by its deadline."""
        transport = None
        protocol = _Protocol(
            self,
            loop=self._loop,
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            max_headers=32,
            read_bufsize=_BUFFER_BYTES,
        )
        try:
            with suppress(OSError):  # the deadline, or a handshake that failed
                async with asyncio.timeout(FIRST_REQUEST_SECONDS) as deadline:
                    self._open[protocol] = _Connection(deadline, self._loop.time())
                    try:
                        transport, _ = await self._loop.connect_accepted_socket(
                            lambda: protocol, accepted, ssl=self._tls
                        )
                        await self._loop.create_future()
                    finally:
                        del self._open[protocol]
        finally:
            if transport:
                transport.abort()

    async def _route(self, request: web.BaseRequest) -> web.Response:
        if connection := self._open.pop(request.protocol, None):
            self._open[request.protocol] = connection
            connection.last_heard = self._loop.time()
            connection.close_at(connection.last_heard + IDLE_SECONDS)
        method = "GET" if request.method == "HEAD" else request.method
        if not (handler := self._routes.get(f"{method} {request.path}")):
            return web.Response(status=404, text=f"this port serves {', '.join(self._routes)}\n")
        try:
            return await handler(request)
        except asyncio.CancelledError:  # the connection has closed
            return web.Response(status=408)
        except Exception:
            log.exception("request failed", path=request.path)
            return web.Response(status=500)
