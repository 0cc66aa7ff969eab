"""Puts the parts together, runs them, and stops them in an order that loses nothing."""

import asyncio
import signal
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine
from uuid import uuid4

import msgspec
import structlog

from spread_scheduler.kube.client import Client
from spread_scheduler.kube.clock import now, until
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.events import Recorder
from spread_scheduler.kube.lease import WEBHOOK_ANNOTATION, ZONES_ANNOTATION, Lease, LeaseStore
from spread_scheduler.kube.version import warn_once_if_newer
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.actions import (
    Action,
    Bind,
    InternalError,
    Preempt,
    ReconcileError,
    Unschedulable,
)
from spread_scheduler.scheduling.rank_repairs import CostsTakenOver, Rerank
from spread_scheduler.scheduling.rebalancing.holds import HoldWrite
from spread_scheduler.scheduling.rebalancing.move import MoveEnded, MoveWrite
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service import http
from spread_scheduler.service.binder import Binder
from spread_scheduler.service.certificates import TlsOptions
from spread_scheduler.service.conditions import Conditions
from spread_scheduler.service.fence import Fence
from spread_scheduler.service.gatekeeper import Gatekeeper
from spread_scheduler.service.http_server import Address, keep_running
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.intake.cross_check import CrossCheck
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.loop import DECIDED, Loop
from spread_scheduler.service.metrics import Metrics
from spread_scheduler.service.mover import Mover
from spread_scheduler.service.named_metrics import NamedMetrics
from spread_scheduler.service.outcomes import Outcomes
from spread_scheduler.service.placeholders import Placeholders
from spread_scheduler.service.reranker import Reranker
from spread_scheduler.service.revoker import Revoker
from spread_scheduler.service.unreadable import tell_unreadable
from spread_scheduler.service.victim_deleter import VictimDeleter
from spread_scheduler.service.wakeup import Wakeup
from spread_scheduler.service.webhook.availability import Availability
from spread_scheduler.service.webhook.evictions import Evictions
from spread_scheduler.service.webhook.listener import Webhook
from spread_scheduler.service.webhook.probe import Probe

STUCK_AFTER = 30.0
# Nothing is decided meanwhile, and the successor can revoke the binds that take longer.
DRAIN_SECONDS = 2.0
DRAINED = (*DECIDED, Write.MOVE, Write.RANK)
UNDO_SECONDS = 5.0  # for the moves under way. Scheduling goes on meanwhile.
FLUSH_SECONDS = 5.0
LONGEST_NOTE = 32_000  # bytes; the Lease is written every few seconds

log = structlog.get_logger()


class Server:
    def __init__(
        self,
        client: Client,
        settings: Settings,
        elect: bool,
        webhook: TlsOptions | None = None,
        named_metrics: TlsOptions | None = None,
    ) -> None:
        name, host = settings.scheduler_name, socket.gethostname()
        self._client = client
        self._name = name
        self._tasks: set[asyncio.Task[None]] = set()
        self._dispatcher = dispatcher = Dispatcher(self._spawn)
        clock = asyncio.get_running_loop().time
        self._scheduler = scheduler = Scheduler(settings, clock, date=time.time)
        self._wakeup = wakeup = Wakeup(scheduler)
        self._informers = informers = Informers(client, scheduler, wakeup)
        self._cross_check = cross_check = CrossCheck(client, scheduler, informers)
        lease = Lease(LeaseStore(client, client.namespace, name), f"{host}_{uuid4()}")
        fence = Fence(scheduler, wakeup.wake)
        self._leadership = leadership = Leadership(
            lease if elect else None, fence, informers, wakeup
        )
        self._revoker = Revoker(client, dispatcher, fence, leadership.may_write)
        self._metrics = metrics = Metrics(scheduler, informers, leadership.held)
        dropped = metrics.events_dropped.inc
        self._recorder = recorder = Recorder(client, dispatcher, name, f"{name}-{host}", dropped)
        conditions = Conditions(client, dispatcher, scheduler.cluster, informers, leadership)
        informers.on_waiting.append(fence.on_waiting)
        informers.on_settled += [fence.on_changed, recorder.forget, conditions.forget]
        self._outcomes = outcomes = Outcomes(scheduler, recorder, conditions, metrics)
        self._binder = Binder(
            client, dispatcher, scheduler, cross_check, wakeup, leadership, outcomes
        )
        self._deleter = VictimDeleter(client, dispatcher, scheduler, leadership, outcomes)
        self._reranker = Reranker(client, dispatcher, scheduler, leadership, metrics)
        self._mover = Mover(client, dispatcher, scheduler, leadership, recorder, metrics.registry)
        self._gatekeeper = gatekeeper = Gatekeeper(
            client, dispatcher, scheduler, leadership.may_decide, outcomes.stays_gated
        )
        informers.on_gated.append(gatekeeper.on_gated)
        self._loop = Loop(dispatcher, scheduler, informers, wakeup, leadership, self._carry_out)
        # Scheduling goes on without these. One that fails is started again.
        self._parts: dict[str, Callable[[], Awaitable[None]]] = {
            "workload metrics": metrics.workloads.run
        }
        self._placeholders = placeholders = Placeholders(client, dispatcher, scheduler, leadership)
        if settings.autoscaling.constraint == "hard":
            self._parts["placeholders"] = placeholders.run
        informers.on_settled.append(placeholders.release)
        lease.notes[ZONES_ANNOTATION] = self._emptied_zones
        if named_metrics:
            port = NamedMetrics(named_metrics, client, metrics.registry, metrics.named)
            self._parts |= {
                "metrics": port.serve,
                "metrics certificate": port.certificate.keep_current,
            }
        self._webhook = None
        if webhook:
            availability = Availability(client, informers, leadership, self._loop)
            evictions = Evictions(client, dispatcher, scheduler, availability.trouble, recorder)
            self._webhook = Webhook(
                webhook,
                client,
                scheduler,
                availability.trouble,
                evictions,
                gatekeeper,
                metrics.registry,
            )
            probe = Probe(client, name, lambda: leadership.held() and informers.synced)
            metrics.registry.register(probe)
            lease.notes[WEBHOOK_ANNOTATION] = lambda: probe.trouble
            self._parts |= {
                "webhook": self._webhook.serve,
                "webhook certificate": self._webhook.certificate.keep_current,
                "webhook probe": probe.run,
                "access review": availability.review_access,
            }
            if settings.rebalance.drains:
                self._parts["evictions"] = evictions.keep_current
        self._stop = asyncio.Event()
        self._death = ""
        client.on_reply = metrics.replied

    def health(self) -> str:
        """An absent API server is no trouble here: a restart would not bring it back."""
        stuck = self._loop.silent_for > STUCK_AFTER
        return self._death or ("the scheduling loop is stuck" if stuck else "")

    def readiness(self) -> str:
        if self._webhook and not self._webhook.certificate.ready:
            return "the webhook's certificate is not yet there"
        missing = [
            kind.plural for kind, watch in self._informers.watches.items() if not watch.synced
        ]
        return f"not yet listed: {', '.join(missing)}" if missing else ""

    def _emptied_zones(self) -> str:
        """For the commands, which cannot see the nodes that have gone."""
        nodes = self._scheduler.cluster.nodes
        in_use = nodes.zones.names
        last = nodes.offers.last_of(in_use)
        note = msgspec.json.encode(last, order="deterministic")
        return note.decode() if last and len(note) <= LONGEST_NOTE else ""

    def _carry_out(self, action: Action) -> None:
        match action:
            case Bind():
                self._placeholders.release(action.attempt.pod.uid)
                self._outcomes.reserved(action.attempt)
                self._binder.start(action)
            case Preempt():
                self._outcomes.unschedulable(action)
                self._deleter.start(action)
            case Unschedulable():
                self._placeholders.stranded.on_unschedulable(action, now())
                self._outcomes.unschedulable(action)
            case Rerank():
                self._reranker.start(action)
            case CostsTakenOver():
                self._outcomes.costs_taken_over(action.pod)
            case MoveWrite():
                self._mover.start(action)
            case HoldWrite():
                self._mover.write_hold(action)
            case MoveEnded():
                self._mover.ended(action)
            case ReconcileError():
                self._outcomes.reconcile_error(action.error)
            case InternalError():
                self._outcomes.internal_error(action.attempt, None, action.error)

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._death = f"a task has died: {error!r}"
                log.error("task died", exc_info=error)
                self._stop.set()

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(ended)
        return task

    async def run(self, http_address: Address | None) -> bool:
        """Until SIGTERM or SIGINT. False if it ended because a task died."""
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        if http_address:  # without its probes, the kubelet would end this process anyway
            health = http.health_server(self.health, self.readiness, self._metrics.registry)
            self._spawn(health.serve(http_address.listen()))
        log.info("starting", schedulerName=self._name, server=self._client.server)
        for service in (
            *(keep_running(*part) for part in self._parts.items()),
            warn_once_if_newer(self._client),
            self._leadership.run(),
            *(watch.run() for watch in self._informers.watches.values()),
            self._cross_check.run(),
            self._cross_check.run_kopf(),
            self._loop.run(),
            self._gatekeeper.run(),
            self._binder.await_volumes(),
            self._revoker.give_up_on_what_hangs(),
            tell_unreadable(self._informers, self._leadership, self._outcomes),
        ):
            self._spawn(service)

        await self._stop.wait()
        await self._wind_down()
        return not self._death

    async def _wind_down(self) -> None:
        log.info("stopping")
        rebalancer, leads = self._scheduler.reconciler.rebalancer, self._leadership.may_decide
        rebalancer.stop()
        self._wakeup.wake()
        await self._gatekeeper.stop()
        await until(lambda: not (rebalancer.has_detached_pods and leads()), UNDO_SECONDS)
        self._leadership.stopping = True
        reserved, dispatcher = self._scheduler.cluster.reserved, self._dispatcher
        await until(lambda: dispatcher.is_done_with(*DRAINED) and not reserved(), DRAIN_SECONDS)
        await self._leadership.hand_over(binds_seen=not reserved())
        await self._recorder.flush(FLUSH_SECONDS)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
