"""A proxy on loopback that makes the real API server's network misbehave.

    with Proxy(plane) as proxy:
        lost = proxy.lose_reply("POST .*/binding", times=3)
        scheduler(kubeconfig=proxy.kubeconfig())

`where` is a regular expression, searched for in "METHOD /path?query" with the query unquoted.
A fault strikes `times` requests, or with None all of them until its `end()`. The oldest fault
that matches wins.
"""

import asyncio
import json
import re
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

import aiohttp
from aiohttp import web
from yarl import URL

from spread_scheduler.sandbox.ports import LOOPBACK

PASSED_ON = ("Accept", "Authorization", "Content-Type", "Retry-After", "User-Agent")
WATCH = "watch=true"


@dataclass
class Request:
    line: str
    body: bytes
    headers: dict
    at: float = field(default_factory=time.monotonic)
    status: int | None = None  # the real server's, if it was asked


@dataclass
class Fault:
    where: str
    times: int | None
    strike: object
    hits: int = 0
    ended: bool = False
    into_others: bool = False

    def end(self, into_others=False):
        """Strikes no more, and lets held requests go on, to the server or to the other faults."""
        self.into_others = into_others
        self.ended = True

    def applies_to(self, request):
        return not self.ended and self.hits != self.times and re.search(self.where, request.line)


@dataclass(eq=False)
class _OpenWatch:
    line: str
    incoming: web.Request
    silent: bool = False


class Proxy:
    def __init__(self, plane):
        self.requests = []
        self._plane = plane
        self._faults = []
        self._watches = set()
        self._handlers = set()

    def __enter__(self):
        self._plane.api.run(self._start())
        return self

    def __exit__(self, *_):
        self._plane.api.run(self._stop())

    def kubeconfig(self, like=None):
        """The kubeconfig `like`, by default the administrator's, pointed at this proxy."""
        like = like or self._plane.kubeconfig
        config = json.loads(like.read_text())
        config["clusters"][0]["cluster"] = {"server": self.server}
        path = like.with_name(f"{like.stem}-via-{URL(self.server).port}.json")
        path.write_text(json.dumps(config))
        return path

    def seen(self, where):
        return [request for request in self.requests if re.search(where, request.line)]

    def open_watches(self, where=""):
        return [watch for watch in list(self._watches) if re.search(where, watch.line)]

    def answer(self, status, where, times=1, *, retry_after=None, forward=False, text=None):
        """Answers in the server's stead; with `forward`, after the server has done the work."""

        async def strike(request, incoming, _):
            if forward:
                await self._forward_unheard(request, incoming)
            headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
            if text is not None:
                return web.Response(status=status, text=text, headers=headers)
            return web.json_response(_status(status), status=status, headers=headers)

        return self._add(where, times, strike)

    def lose_reply(self, where, times=1):
        """The server does the work, and the client's connection breaks."""

        async def strike(request, incoming, _):
            await self._forward_unheard(request, incoming)
            return _hang_up(incoming)

        return self._add(where, times, strike)

    def drop(self, where, times=None):
        """The client's connection breaks, and the server hears nothing."""

        async def strike(_request, incoming, _):
            return _hang_up(incoming)

        return self._add(where, times, strike)

    def hold(self, where, times=1):
        """Keeps requests until `end()`, then forwards them, even if the client has given up."""

        async def strike(request, incoming, fault):
            while not fault.ended:
                await asyncio.sleep(0.02)
            go_on = self._strike_or_forward if fault.into_others else self._forward
            return await go_on(request, incoming)

        return self._add(where, times, strike)

    def delay(self, where, seconds, times=None):
        async def strike(request, incoming, _):
            await asyncio.sleep(seconds)
            return await self._forward(request, incoming)

        return self._add(where, times, strike)

    def expire_list_token(self, where="", times=1):
        return self.answer(410, f"{where}.*continue=", times)

    def expire_watch(self, where="", times=1):
        """New watches are told that their version is too old, as the server tells it."""

        async def strike(*_):
            return web.Response(text=json.dumps({"type": "ERROR", "object": _status(410)}) + "\n")

        return self._add(f"{where}.*{WATCH}", times, strike)

    def silence_watches(self, where=""):
        """The watches that are open now stay open, and never deliver another byte."""
        for watch in self.open_watches(where):
            watch.silent = True

    def cut_watches(self, where=""):
        async def cut():
            for watch in self.open_watches(where):
                _hang_up(watch.incoming)

        self._plane.api.run(cut())

    def _add(self, where, times, strike):
        self._faults.append(Fault(where, times, strike))
        return self._faults[-1]

    async def _start(self):
        tls = ssl.create_default_context(cafile=self._plane.certificate)
        self._upstream = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0),
            timeout=aiohttp.ClientTimeout(total=None),
        )
        self._runner = web.ServerRunner(web.Server(self._handle), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, 0).start()
        self.server = f"http://{LOOPBACK}:{self._runner.addresses[0][1]}"

    async def _stop(self):
        for handler in self._handlers:
            handler.cancel()
        await self._runner.cleanup()
        await self._upstream.close()

    async def _handle(self, incoming):
        self._handlers.add(handler := asyncio.current_task())
        try:
            line = f"{incoming.method} {unquote(incoming.raw_path)}"
            request = Request(line, await incoming.read(), _passed_on(incoming.headers))
            self.requests.append(request)
            return await self._strike_or_forward(request, incoming)
        except (aiohttp.ClientError, ConnectionError):
            return _hang_up(incoming)
        finally:
            self._handlers.discard(handler)

    async def _strike_or_forward(self, request, incoming):
        for fault in self._faults:
            if fault.applies_to(request):
                fault.hits += 1
                return await fault.strike(request, incoming, fault)
        return await self._forward(request, incoming)

    async def _ask(self, request, incoming):
        url = URL(self._plane.server + incoming.raw_path, encoded=True)
        reply = await self._upstream.request(
            incoming.method, url, data=request.body or None, headers=request.headers
        )
        request.status = reply.status
        return reply

    async def _forward_unheard(self, request, incoming):
        (await self._ask(request, incoming)).close()

    async def _forward(self, request, incoming):
        async with await self._ask(request, incoming) as reply:
            head = {"status": reply.status, "headers": _passed_on(reply.headers)}
            if WATCH not in request.line:
                return web.Response(body=await reply.read(), **head)
            response = web.StreamResponse(**head)
            await response.prepare(incoming)
            self._watches.add(watch := _OpenWatch(request.line, incoming))
            try:
                async for chunk in reply.content.iter_any():
                    if not watch.silent:
                        await response.write(chunk)
                while watch.silent and incoming.transport is not None:
                    await asyncio.sleep(0.1)
            finally:
                self._watches.discard(watch)
            return response


def _passed_on(headers):
    return {name: headers[name] for name in PASSED_ON if name in headers}


def _status(code):
    return {"kind": "Status", "status": "Failure", "code": code, "message": "from the proxy"}


def _hang_up(incoming):
    with suppress(AttributeError):  # The client has hung up first.
        incoming.transport.abort()
    return web.Response()
