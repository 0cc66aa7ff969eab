"""The kopf operator: it watches the pods that wait for us, as a check on the cache's watch.

kopf runs in a thread with a loop of its own, because it expects to own its loop. On the main
thread it would replace our signal handlers, cancel our tasks whenever it stops, and keep the
lease waiting while it works through a backlog. It only reads.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import aiohttp
import kopf
import structlog

from spread_scheduler.kube.client import Client
from spread_scheduler.kube.login import Credentials
from spread_scheduler.kube.retry import retry
from spread_scheduler.kube.watch import GRACE_SECONDS, STREAM_SECONDS
from spread_scheduler.service.event_loop import on_a_thread

T = TypeVar("T")

STOP_SECONDS = 0.5
LOGIN_PAUSE_SECONDS = 1.0

log = structlog.get_logger()


async def run_operator(
    client: Client, scheduler_name: str, on_pending: Callable[[str, int], None]
) -> None:
    """Calls `on_pending(uid, resourceVersion)` on this loop for each change of a waiting pod."""
    # kopf would report every call of a handler, and warn that signals are not its to handle.
    logging.getLogger("kopf.objects").setLevel(logging.WARNING)
    logging.getLogger("kopf._core.reactor.running").setLevel(logging.ERROR)
    operator = _KopfOperator(client, scheduler_name, on_pending)
    await on_a_thread("kopf", operator.run, STOP_SECONDS)


class _KopfOperator:
    """The constructor and `_deliver` run on the scheduler's thread, the rest on kopf's."""

    def __init__(
        self, client: Client, scheduler_name: str, on_pending: Callable[[str, int], None]
    ) -> None:
        self._stopped: Future[None] = Future()
        self._client = client
        self._scheduler_name = scheduler_name
        self._on_pending = on_pending
        self._home = asyncio.get_running_loop()
        self._pending: deque[tuple[str, int]] = deque()
        self._delivery_due = False
        self._session: aiohttp.ClientSession | None = None
        self._last_used: Credentials | None = None

    async def run(self, stop: Future[None]) -> None:
        self._stopped = stop

        def restart(error: BaseException) -> bool:
            log.warning("operator restarted", error=str(error) or repr(error))
            return True

        # kopf spares the tasks that are older than it is, as these two are.
        running = asyncio.create_task(retry(self._run_kopf, when=restart))
        await asyncio.wrap_future(stop)
        # Stopped in the middle of a stream, kopf leaves generators that complain as they close.
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        running.cancel()
        await asyncio.wait([running])

    async def _run_kopf(self) -> None:
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry, id="login")(self._log_in)
        kopf.on.event("v1", "pods", registry=registry, id="pending", when=_still_waits)(
            self._on_event
        )
        identity: Any = self._scheduler_name  # Or kopf asks DNS and /etc/passwd who it is.
        try:
            await kopf.operator(
                registry=registry,
                settings=_settings(self._scheduler_name),
                identity=identity,
                clusterwide=True,
                standalone=True,
            )
        finally:
            self._last_used = None
            if self._session is not None:
                await self._session.close()
        raise RuntimeError("kopf stopped")

    async def _on_event(self, *, body: kopf.Body, **_: Any) -> None:
        metadata = body["metadata"]
        self._pending.append((metadata["uid"], int(metadata["resourceVersion"])))
        if not self._delivery_due:
            self._delivery_due = True
            with suppress(RuntimeError):  # The scheduler's loop has closed.
                self._home.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._delivery_due = False
        while self._pending and not self._stopped.done():
            uid, version = self._pending.popleft()
            try:
                self._on_pending(uid, version)
            except Exception:
                log.exception("unreadable object", resource="pods", object=uid)

    async def _log_in(self, **_: Any) -> kopf.AiohttpSession:
        """kopf calls this at its start, after a 401, and when it finds its session closed."""
        if self._last_used is not None:
            await self._at_home(self._client.replace_credentials(self._last_used))
            await asyncio.sleep(LOGIN_PAUSE_SECONDS)
        opened_with = await self._at_home(self._credentials())

        async def authorize(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            self._last_used = current = await self._at_home(self._credentials())
            if current.tls is not opened_with.tls:
                await session.close()
                raise RuntimeError("the certificates have changed")
            request.headers.update(current.headers)
            request.server_hostname = current.tls_server_name
            return await send(request)

        self._session = session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=opened_with.tls),
            proxy=opened_with.proxy,
            middlewares=[authorize],
            headers={"Accept-Encoding": "identity"},
        )
        return kopf.AiohttpSession(server=opened_with.server, aiohttp_session=session)

    async def _credentials(self) -> Credentials:
        return self._client.credentials()

    async def _at_home(self, call: Coroutine[None, None, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._home))


def _still_waits(*, event: kopf.RawEvent, **_: Any) -> bool:
    # A pod that gets bound leaves our selection, which looks like a deletion.
    return event["type"] != "DELETED"


def _settings(scheduler_name: str) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    watching = settings.watching
    watching.field_selectors["v1", "pods"] = f"spec.schedulerName={scheduler_name},spec.nodeName="
    watching.chunk_size = 500
    watching.server_timeout = STREAM_SECONDS[1]
    watching.inactivity_timeout = STREAM_SECONDS[1] + GRACE_SECONDS
    settings.networking.connect_timeout = GRACE_SECONDS
    settings.networking.request_timeout = 60
    # When these run out kopf stops, and is started again.
    settings.networking.error_backoffs = (0.1, 0.5, *[1.0] * 60)
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.queueing.idle_timeout = 0.05
    settings.queueing.exit_timeout = 0.1
    settings.queueing.error_delays = ()
    settings.process.ultimate_exiting_timeout = None
    # kopf removes its finalizer from what it watches, so the name must be nobody else's.
    settings.persistence.finalizer = "spread-scheduler/never-set"
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.persistence.progress_storage = _NoProgress()
    return settings


class _NoDiffBase(kopf.DiffBaseStorage):
    """With `_NoProgress`, spares four deep copies of each pod that only change handlers need."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    store = fetch


class _NoProgress(kopf.ProgressStorage):
    def clear(self, *, essence: kopf.BodyEssence) -> kopf.BodyEssence:
        return essence

    def fetch(self, **_: Any) -> None:
        return None

    store = purge = touch = fetch
