"""Answers the API server about an eviction: 429 while a drain's replacement starts, or else yes.

Every replica answers alike, since it goes by the hold on the pod. The answer waits for no write. In
any doubt it is yes, as it is when the API server cannot reach us.
"""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import msgspec
import structlog

from spread_scheduler.kube import holds
from spread_scheduler.kube.client import Client
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.events import Recorder
from spread_scheduler.kube.moves import OWN_EVICTION
from spread_scheduler.kube.retry import persist
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.drain import why_no_surge
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.webhook.drained_pods import DrainedPods
from spread_scheduler.service.webhook.review import Request, review_with

TICK = 0.5
# A drain often evicts the leader too. Its successor needs a moment, which is no outage.
HANDOVER_SECONDS = 3.0

Verdict = dict[str, Any]
_ALLOWED: Verdict = {"allowed": True}

log = structlog.get_logger()


class _Preconditions(api.Wire):
    uid: str | None = None


class _DeleteOptions(api.Wire):
    dry_run: tuple[str, ...] = ()  # where `kubectl drain --dry-run=server` puts it
    preconditions: _Preconditions = _Preconditions()


class _Eviction(api.Object):
    delete_options: _DeleteOptions = _DeleteOptions()


class Evictions:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        trouble: Callable[[], str],
        recorder: Recorder,
    ) -> None:
        """`trouble` says why no leader can schedule."""
        self._client = client
        self._dispatcher = dispatcher
        self._cluster = scheduler.cluster
        self._settings = settings = scheduler.settings
        self._algorithm = Algorithm(scheduler.cluster, settings)
        self._pods = DrainedPods(client, scheduler.cluster, settings)
        self._trouble = trouble
        self._recorder = recorder
        self._loop = asyncio.get_running_loop()
        self._message = (
            f"{settings.scheduler_name} is starting a replacement for this pod, and holds its "
            f"eviction until that is Ready, for {settings.rebalance.drain_seconds} s at most"
        )
        self._up_at = -math.inf
        self._server_time: tuple[datetime | None, float] = None, 0.0  # with when we first saw it
        # By the pod's uid, the holds that were decided here and that the cache has yet to show.
        self._unseen: dict[str, api.Condition] = {}

    async def keep_current(self) -> None:
        while True:
            self._is_up()
            date, placed = self._date(), self._cluster.placed
            self._unseen = {
                uid: hold
                for uid, hold in self._unseen.items()
                if uid in placed and self._stage(placed[uid].hold, date) == "none"
                if self._stage(hold, date) != "none"
            }
            await asyncio.sleep(TICK)

    def _is_up(self) -> bool:
        if not self._trouble():
            self._up_at = now()
        return now() < self._up_at + HANDOVER_SECONDS

    def _date(self) -> datetime:
        """By the API server's clock, on which all replicas agree."""
        if (latest := self._client.server_time) != self._server_time[0]:
            self._server_time = latest, now()
        date, seen_at = self._server_time
        return date + timedelta(seconds=now() - seen_at) if date else datetime.now(UTC)

    def _stage(self, hold: api.Condition | None, date: datetime) -> str:
        return holds.stage_of(hold, date, self._settings.rebalance.drain_seconds)

    def answer(self, request: Request) -> Future[bytes]:
        """From the webhook's thread. The cache can be asked only on the scheduler's."""
        return asyncio.run_coroutine_threadsafe(self._answer(request), self._loop)

    async def _answer(self, request: Request) -> bytes:
        try:
            pod = await self._drained_pod(request)
            verdict = self._judge(pod) if pod else _ALLOWED
        except Exception as error:
            verdict, key = _ALLOWED, f"{request.namespace}/{request.name}"
            bug = not isinstance(error, ValueError) and error
            log.warning("eviction not reviewed", pod=key, error=repr(error), exc_info=bug)
        return review_with(request, verdict)

    async def _drained_pod(self, request: Request) -> Pod | None:
        """The serving pod of one of our Deployments that a drain is about to evict, if it is."""
        if request.sub_resource != "eviction" or request.dry_run:
            return None
        eviction = msgspec.json.decode(request.object, type=_Eviction)
        if eviction.delete_options.dry_run or OWN_EVICTION in eviction.metadata.labels:
            return None
        if not (self._settings.rebalance.drains and self._is_up()):
            return None
        pod = await self._pods.find(request.namespace, request.name)
        if pod is None or eviction.delete_options.preconditions.uid not in (None, pod.uid):
            return None
        is_ours = pod.is_for(self._settings) and (pod.deployment or pod.detached)
        return pod if is_ours and pod.ready and not pod.terminating else None

    def _judge(self, pod: Pod) -> Verdict:
        date = self._date()
        stages = (self._stage(hold, date) for hold in (pod.hold, self._unseen.get(pod.uid)))
        stage = next((each for each in stages if each != "none"), None)
        if stage == "over":
            return _ALLOWED
        if stage is None:
            if why := self._why_no_surge(pod):
                name = self._settings.scheduler_name
                warning = f"{name} cannot replace {pod.key} before it is evicted, since {why}"
                return _ALLOWED | {"warnings": [warning]}
            hold = api.Condition(status="True", last_transition_time=date.isoformat())
            self._unseen[pod.uid] = hold
            self._dispatcher.submit(Write.MOVE, pod.namespace, partial(self._write, pod, date))
        status = {"code": 429, "reason": "TooManyRequests", "message": self._message}
        return {"allowed": False, "status": status}

    def _why_no_surge(self, pod: Pod) -> str:
        """The leader asks again, with its own cache. This saves the drainer a retry."""
        cached = self._cluster.bound(pod.uid)
        if cached is None or cached.detached or pod.detached:
            return ""
        return why_no_surge(cached, self._algorithm)

    async def _write(self, pod: Pod, date: datetime) -> None:
        try:
            await persist(partial(holds.hold, self._client, pod, self._message, date))
        except Exception as error:  # The leader will not hear of it, so nothing is worth a wait.
            ended = api.Condition(status="False", last_transition_time=date.isoformat())
            self._unseen[pod.uid] = ended
            log.warning("hold not written", pod=pod.key, error=str(error))
        else:
            about = pod.namespace, pod.name, pod.uid
            self._recorder.record(*about, "Normal", "EvictionHeld", "Draining", self._message)
            log.info("eviction held", pod=pod.key, node=pod.node_name)
