"""One request and its reply, on one of aiohttp's pooled connections.

This is the layer below aiohttp's session, whose redirects, cookies, tracing and task for each body
we do not use, and which takes half as much CPU time again. Here, too, nothing can happen between
asking a write's guard and sending it.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, RawResponseMessage, StreamWriter
from yarl import URL

from spread_scheduler.kube.login import Credentials

CONNECT_SECONDS = 10.0
FAILURES = aiohttp.ClientError, HttpProcessingError, OSError

_TO_CONNECT = aiohttp.ClientTimeout(connect=CONNECT_SECONDS)
_HEADERS = (
    ("Accept", "application/json"),
    ("Accept-Encoding", "identity"),
    ("User-Agent", "spread-scheduler"),
)

Guard = Callable[[], bool]  # whether a write may still be sent


class NotSent(Exception):
    """The request's guard was false at the last moment, and the server got nothing."""


@dataclass(slots=True)
class Request:
    method: str
    target: str  # the path and the query, encoded
    body: bytes = b""
    content_type: str = ""
    guard: Guard | None = None
    sent: bool = False


@dataclass(slots=True)
class Reply:
    """For a `with` block, after which the connection is free."""

    head: RawResponseMessage
    body: aiohttp.StreamReader
    _connection: Connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.release()  # which closes it unless the body has come to its end


class _Route:
    """What all requests with the same credentials share."""

    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        given = URL(credentials.server)
        server = given.with_user(None)
        self.model = aiohttp.ClientRequest(
            "GET",
            server if credentials.authorization else given,  # a token comes first, as in kubectl
            headers=_HEADERS + credentials.headers,
            loop=asyncio.get_running_loop(),
            ssl=credentials.tls,
            server_hostname=credentials.tls_server_name,
            proxy=URL(credentials.proxy) if credentials.proxy else None,
        )
        is_forwarded = credentials.proxy and server.scheme == "http"  # and not in a tunnel
        self.prefix = (str(server) if is_forwarded else server.raw_path).rstrip("/")


class Connections:
    def __init__(self, credentials: Credentials) -> None:
        self._pool = aiohttp.TCPConnector(limit=0)
        self._route = _Route(credentials)

    async def exchange(self, request: Request, credentials: Credentials) -> Reply:
        """Raises NotSent, or one of FAILURES."""
        if credentials is not self._route.credentials:
            self._route = _Route(credentials)
        route = self._route
        connection = await self._pool.connect(route.model, [], _TO_CONNECT)
        if request.guard and not request.guard():
            connection.release()
            raise NotSent
        try:
            protocol, headers = connection.protocol, route.model.headers.copy()
            assert protocol is not None
            if request.method != "GET":
                headers["Content-Length"] = str(len(request.body))
            if request.body:
                headers["Content-Type"] = request.content_type
            protocol.set_response_params(read_until_eof=True)
            writer = StreamWriter(protocol, route.model.loop)
            line = f"{request.method} {route.prefix}{request.target} HTTP/1.1"
            await writer.write_headers(line, headers)
            request.sent = True
            await writer.write_eof(request.body)
            while (reply := await protocol.read())[0].code < 200:
                pass  # an interim reply
        except BaseException:
            connection.close()  # or its reply would answer another request
            raise
        return Reply(*reply, connection)

    async def close(self) -> None:
        await self._pool.close()
