"""Puts the parts together, runs them, and stops them in an order that loses nothing."""

import asyncio
import gc
import signal
import socket
import time
from collections.abc import Callable, Coroutine
from uuid import uuid4

import structlog

from spread_scheduler.kube.client import Client
from spread_scheduler.kube.events import Recorder
from spread_scheduler.kube.version import warn_once_if_newer
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service import http
from spread_scheduler.service.binder import Binder
from spread_scheduler.service.conditions import Conditions
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.intake.offers import Intake
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.loop import Loop
from spread_scheduler.service.metrics import Metrics
from spread_scheduler.service.mover import Mover
from spread_scheduler.service.outcomes import Outcomes
from spread_scheduler.service.preemptor import Preemptor
from spread_scheduler.service.reranker import Reranker
from spread_scheduler.service.unreadable import Unreadable
from spread_scheduler.service.wakeup import Wakeup
from spread_scheduler.service.webhook.availability import Availability
from spread_scheduler.service.webhook.listener import Webhook, WebhookOptions

STUCK_AFTER = 30.0
# Nothing is decided meanwhile, and the successor can revoke the binds that take longer.
DRAIN_SECONDS = 2.0
FLUSH_SECONDS = 5.0

log = structlog.get_logger()


class Server:
    def __init__(
        self, client: Client, settings: Settings, elect: bool, webhook: WebhookOptions | None = None
    ) -> None:
        name, host = settings.scheduler_name, socket.gethostname()
        self._client = client
        self._name = name
        self._scheduler = scheduler = Scheduler(settings, time.monotonic, date=time.time)
        self._wakeup = wakeup = Wakeup(scheduler)
        self._informers = informers = Informers(client, scheduler, wakeup)
        self._intake = intake = Intake(client, scheduler, informers, wakeup)
        self._leadership = leadership = Leadership(
            client,
            scheduler,
            informers,
            wakeup,
            name if elect else None,
            identity=f"{host}_{uuid4()}",
        )
        self._metrics = metrics = Metrics(scheduler, informers, leadership.held)
        self._recorder = Recorder(client, name, f"{name}-{host}", metrics.events_dropped.inc)
        self._conditions = Conditions(client, scheduler.cluster, informers, leadership)
        informers.on_settled += [self._recorder.forget, self._conditions.forget]
        outcomes = Outcomes(scheduler, self._recorder, self._conditions, metrics)
        self._unreadable = Unreadable(informers, leadership, outcomes)
        self._services: set[asyncio.Task[None]] = set()
        self._background_tasks: set[asyncio.Task[None]] = set()  # binds and preemptions
        self._loop = Loop(
            scheduler,
            wakeup,
            leadership,
            Binder(client, scheduler, informers, intake, wakeup, leadership, outcomes),
            Preemptor(client, scheduler, wakeup, leadership, outcomes),
            Reranker(client, scheduler, wakeup, leadership, metrics),
            Mover(client, scheduler, wakeup, leadership, self._recorder, metrics.registry),
            outcomes,
            spawn=lambda task: self._spawn(task, self._background_tasks),
        )
        self._webhook = None
        if webhook:
            availability = Availability(client, informers, leadership, self._loop)
            self._webhook = Webhook(webhook, client, scheduler, availability, metrics.registry)
        self._stop = asyncio.Event()
        self._death = ""
        client.on_reply = metrics.replied

    def health(self) -> str:
        """An absent API server is no trouble here: a restart would not bring it back."""
        stuck = time.monotonic() - self._loop.last_turn > STUCK_AFTER
        return self._death or ("the scheduling loop is stuck" if stuck else "")

    def readiness(self) -> str:
        if self._webhook and not self._webhook.certificate.ready:
            return "the webhook's certificate is not yet published"
        missing = [
            kind.plural for kind, watch in self._informers.watches.items() if not watch.synced
        ]
        return f"not yet listed: {', '.join(missing)}" if missing else ""

    def _spawn(self, work: Coroutine[None, None, None], tasks: set[asyncio.Task[None]]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._death = f"a task has died: {error!r}"
                log.error("task died", exc_info=error)
                self._stop.set()

        task = asyncio.create_task(work)
        tasks.add(task)
        task.add_done_callback(ended)

    async def run(self, http_address: tuple[str, int] | None) -> bool:
        """Until SIGTERM or SIGINT. False if it ended because a task died."""
        # The cache holds no cycles, and looking for them after every few events is wasted.
        gc.set_threshold(20_000, 20, 20)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        server = None
        if http_address:
            registry = self._metrics.registry
            server = await http.serve(*http_address, self.health, self.readiness, registry)
        log.info("starting", schedulerName=self._name, server=self._client.server)
        for service in (
            *([self._webhook.run()] if self._webhook else []),
            warn_once_if_newer(self._client),
            self._leadership.run(),
            *(watch.run() for watch in self._informers.watches.values()),
            self._intake.cross_check(),
            self._intake.run_kopf(),
            self._schedule(),
            self._recorder.run(),
            self._conditions.run(),
            self._metrics.skew.run(),
            self._unreadable.run(),
        ):
            self._spawn(service, self._services)

        await self._stop.wait()
        await self._wind_down()
        if server:
            await server.cleanup()
        return not self._death

    async def _schedule(self) -> None:
        while not self._informers.synced:
            self._loop.last_turn = time.monotonic()
            await self._wakeup.sleep(1)
        cluster = self._scheduler.cluster
        log.info("ready", nodes=len(cluster.nodes), pods=len(cluster.placed))
        await self._loop.run()

    async def _wind_down(self) -> None:
        log.info("stopping")
        self._leadership.stopping = True
        cluster = self._scheduler.cluster
        await _until(lambda: not self._background_tasks and not cluster.reserved(), DRAIN_SECONDS)
        await self._leadership.hand_over(binds_seen=not cluster.reserved())
        await self._recorder.flush(FLUSH_SECONDS)
        tasks = [*self._background_tasks, *self._services]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _until(done: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    return done()
