"""An HTTP server that no client can use to take the scheduler's files or memory.

It accepts connections itself, since asyncio's servers accept without limit. With every place
taken, the connection that has been quiet for longest makes room, so that silent clients cannot
lock others out either.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, NoReturn

import structlog
from aiohttp import web

MAX_CONNECTIONS = 128
FIRST_REQUEST_SECONDS = 10.0
# Go's clients close an idle connection after 90 s. Closing first could cut off a request.
IDLE_SECONDS = 120.0
RETRY_SECONDS = 5.0
_BACKLOG = 2048  # these wait in the kernel, and take none of our files

Handler = Callable[[web.BaseRequest], Awaitable[web.Response]]

log = structlog.get_logger()
# aiohttp would log a traceback for each malformed request.
_SILENT = logging.Logger("aiohttp.server", logging.CRITICAL)


class CannotListen(Exception):
    pass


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


class _Connection(NamedTuple):
    task: asyncio.Task[None]
    deadline: asyncio.Timeout
    last_heard: float


class HttpServer(web.Server):
    def __init__(
        self, routes: Mapping[str, Handler], tls: ssl.SSLContext | None = None, grace: float = 0.1
    ) -> None:
        """A route is written "GET /healthz". For `grace` seconds after it was last heard, a
        connection need not make room."""
        super().__init__(
            self._route,
            handler_cancellation=True,
            logger=_SILENT,
            access_log=None,
            auto_decompress=False,
            max_headers=32,
            read_bufsize=2**15,
        )
        self._routes = routes
        self._tls = tls
        self._grace = grace
        self._open: dict[web.RequestHandler, _Connection] = {}  # the quietest first

    async def serve(self, listening: socket.socket) -> NoReturn:
        """Closes the socket, and every connection, when it is cancelled."""
        listening.setblocking(False)
        with listening:
            async with asyncio.TaskGroup() as group:
                while True:
                    try:
                        accepted, _ = await self._loop.sock_accept(listening)
                    except OSError:  # the process is out of files, or the client has gone
                        await asyncio.sleep(self._grace)
                        continue
                    group.create_task(self._attend(accepted))
                    await asyncio.sleep(0)
                    await self._make_room()

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        super().connection_lost(handler, exc)
        if connection := self._open.get(handler):
            connection.task.cancel()

    async def _make_room(self) -> None:
        while len(self._open) > MAX_CONNECTIONS:
            quietest = next(iter(self._open.values()))
            if self._loop.time() >= quietest.last_heard + self._grace:
                quietest.task.cancel()
                await asyncio.wait([quietest.task])
            else:
                await asyncio.sleep(self._grace / 20)

    async def _attend(self, accepted: socket.socket) -> None:
        """Lasts as long as the connection."""
        protocol, task, transport = self(), asyncio.current_task(), None
        assert task is not None
        try:
            with suppress(OSError):  # a time-out, or a handshake that failed
                async with asyncio.timeout(FIRST_REQUEST_SECONDS) as deadline:
                    self._open[protocol] = _Connection(task, deadline, self._loop.time())
                    transport, _ = await self._loop.connect_accepted_socket(
                        lambda: protocol, accepted, ssl=self._tls
                    )
                    await self._loop.create_future()
        finally:
            del self._open[protocol]
            if transport:
                transport.abort()

    async def _route(self, request: web.BaseRequest) -> web.Response:
        connection = self._open.get(request.protocol)
        if connection and not connection.deadline.expired():
            now = self._loop.time()
            connection.deadline.reschedule(now + IDLE_SECONDS)
            self._open[request.protocol] = self._open.pop(request.protocol)._replace(last_heard=now)
        method = "GET" if request.method == "HEAD" else request.method
        if not (handler := self._routes.get(f"{method} {request.path}")):
            raise web.HTTPNotFound(text=f"this port serves {', '.join(self._routes)}\n")
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception:
            log.exception("request failed", path=request.path)
            raise web.HTTPInternalServerError from None
