"""Answers the API server about an eviction: 429 while a drain's replacement starts, or else yes.

Every replica answers alike, since it goes by the hold on the pod as the API server has it now. In
any doubt the answer is yes, as it is when the API server cannot reach us.
"""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import msgspec
import structlog

from spread_scheduler.kube import holds
from spread_scheduler.kube.client import ApiError, Client, NoReply
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.events import Recorder
from spread_scheduler.kube.moves import OWN_EVICTION
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.taints import is_draining
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.drain import why_no_surge
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.webhook.review import Request, review_with

ANSWER_SECONDS = 4.0  # the chart has the API server wait for 5
AT_ONCE = 32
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
        self, client: Client, scheduler: Scheduler, trouble: Callable[[], str], recorder: Recorder
    ) -> None:
        """`trouble` says why no leader can schedule."""
        self._client = client
        self._settings = scheduler.settings
        self._algorithm = Algorithm(scheduler.cluster, scheduler.settings)
        self._trouble = trouble
        self._recorder = recorder
        self._loop = asyncio.get_running_loop()
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._up_at = -math.inf

    async def follow_leader(self) -> None:
        while True:
            self._is_up()
            await asyncio.sleep(HANDOVER_SECONDS / 6)

    def _is_up(self) -> bool:
        if not self._trouble():
            self._up_at = now()
        return now() < self._up_at + HANDOVER_SECONDS

    def answer(self, request: Request) -> Future[bytes]:
        """From the webhook's thread. The cache can be asked only on the scheduler's."""
        return asyncio.run_coroutine_threadsafe(self._answer(request), self._loop)

    async def _answer(self, request: Request) -> bytes:
        try:
            async with asyncio.timeout(ANSWER_SECONDS), self._turns:
                verdict = await self._judge(request)
        except Exception as error:
            verdict, pod = _ALLOWED, f"{request.namespace}/{request.name}"
            bug = not isinstance(error, ApiError | NoReply | TimeoutError | ValueError) and error
            log.warning("eviction not reviewed", pod=pod, error=repr(error), exc_info=bug)
        return review_with(request, verdict)

    async def _judge(self, request: Request) -> Verdict:
        pod = await self._drained_pod(request)
        date, limit = self._client.server_time, self._settings.rebalance.drain_seconds
        if pod is None or date is None:
            return _ALLOWED
        if (stage := holds.stage_of(pod.hold, date, limit)) == "over":
            return _ALLOWED
        name = self._settings.scheduler_name
        message = (
            f"{name} is starting a replacement for this pod, and holds its eviction until that is "
            f"Ready, for {limit} s at most"
        )
        if stage == "none":
            if why := self._why_no_surge(pod):
                warning = f"{name} cannot replace {pod.key} before it is evicted, since {why}"
                return _ALLOWED | {"warnings": [warning]}
            await holds.hold(self._client, pod, message, date)
            about = pod.namespace, pod.name, pod.uid
            self._recorder.record(*about, "Normal", "EvictionHeld", "Draining", message)
            log.info("eviction held", pod=pod.key, node=pod.node_name)
        status = {"code": 429, "reason": "TooManyRequests", "message": message}
        return {"allowed": False, "status": status}

    async def _drained_pod(self, request: Request) -> Pod | None:
        """The serving pod of one of our Deployments that a drain is about to evict, if it is."""
        if request.sub_resource != "eviction" or request.dry_run:
            return None
        eviction = msgspec.json.decode(request.object, type=_Eviction)
        if eviction.delete_options.dry_run or OWN_EVICTION in eviction.metadata.labels:
            return None
        if not (self._settings.rebalance.drains and self._is_up()):
            return None
        pod = await holds.read_pod(self._client, request.namespace, request.name)
        if pod is None or eviction.delete_options.preconditions.uid not in (None, pod.uid):
            return None
        if not (pod.is_for(self._settings) and (pod.deployment or pod.detached)):
            return None
        if pod.terminating or not (pod.ready and pod.node_name):
            return None
        return pod if is_draining(await holds.read_node(self._client, pod.node_name)) else None

    def _why_no_surge(self, pod: Pod) -> str:
        """The leader asks again, with its own cache. This saves the drainer a retry."""
        cached = self._algorithm.cluster.bound(pod.uid)
        if cached is None or cached.detached or pod.detached:
            return ""
        return why_no_surge(cached, self._algorithm)
