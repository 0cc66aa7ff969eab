"""Runs the code under test on a loop of its own, so that the tests themselves can block."""

import asyncio
import json
import threading
from contextlib import AsyncExitStack

import pytest
import uvloop
from structlog.testing import capture_logs

from spread_scheduler.kube.client import connect


class Loop:
    def __init__(self):
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._clients = AsyncExitStack()

    def start(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def run(self, coroutine):
        return self.start(coroutine).result(timeout=120)

    def call(self, function, *arguments):
        async def call():
            return function(*arguments)

        return self.run(call())

    def connect(self, *arguments):
        return self.run(self._clients.enter_async_context(connect(*arguments)))

    def close(self):
        async def finish():
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            await self._clients.aclose()

        self.run(finish())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@pytest.fixture
def loop():
    running = Loop()
    yield running
    running.close()


@pytest.fixture
def client(proxy, loop):
    """The administrator, behind the proxy."""
    return loop.connect(proxy.kubeconfig())


@pytest.fixture
def tester(plane, proxy, loop):
    """A user with no rights, behind the proxy."""
    return loop.connect(proxy.kubeconfig(plane.user_kubeconfig("tester")))


@pytest.fixture
def logged():
    """Gives the log entries of one event."""
    with capture_logs() as entries:
        yield lambda event: [entry for entry in entries if entry["event"] == event]


@pytest.fixture
def who_am_i(loop):
    def ask(client):
        reviews = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
        reply = loop.run(client.request("POST", reviews, body={}))
        return json.loads(reply)["status"]["userInfo"]["username"]

    return ask
