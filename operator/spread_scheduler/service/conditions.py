"""Keeps a waiting pod's condition and nominated node as the last decision left them."""

import asyncio
from functools import partial
from typing import NamedTuple

import structlog

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.kube.client import ApiError, Client, NoReply
from spread_scheduler.kube.dispatcher import SLOW_SECONDS, Dispatcher, Write
from spread_scheduler.kube.pods import mark_unscheduled
from spread_scheduler.model.pod import Pod
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.leadership import Leadership

REWORDING_PAUSE = 2.0  # a message's counts can change with every attempt
CONFLICT_PAUSE = 0.2
ERROR_PAUSE = 5.0
# A namespace that refuses every write then counts as slow, and does not use up our CPU.
NAMESPACE_ERROR_PAUSE = 1.25 * SLOW_SECONDS

log = structlog.get_logger()


class Status(NamedTuple):
    reason: str
    message: str
    nominated_node: str


def _shown(pod: Pod) -> Status | None:
    condition = pod.unscheduled
    return Status(condition.reason, condition.message, pod.nominated_node) if condition else None


class Conditions:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        cluster: Cluster,
        informers: Informers,
        leadership: Leadership,
    ) -> None:
        self._client = client
        self._dispatcher = dispatcher
        self._cluster = cluster
        self._informers = informers
        self._leadership = leadership
        self._wanted: dict[str, tuple[Status, int]] = {}  # with the epoch that wanted it
        self._coming: set[str] = set()

    def set(self, pod: Pod, reason: str, message: str) -> None:
        status = Status(reason, message, self._cluster.nominations.get(pod.uid, ""))
        previous, _ = self._wanted.get(pod.uid, (None, 0))
        self._wanted[pod.uid] = status, self._leadership.epoch
        if previous is None or previous._replace(message=message) != status:
            self._coming.add(pod.uid)
            self._submit(pod)
        elif _shown(pod) != status:
            self._later(pod, REWORDING_PAUSE)

    def forget(self, uid: str) -> None:
        self._wanted.pop(uid, None)

    def _later(self, pod: Pod, seconds: float) -> None:
        if pod.uid not in self._coming:
            self._coming.add(pod.uid)
            asyncio.get_running_loop().call_later(seconds, self._submit, pod)

    def _submit(self, pod: Pod) -> None:
        self._dispatcher.submit(Write.CONDITION, pod.namespace, partial(self._write, pod.uid))

    async def _write(self, uid: str) -> None:
        self._coming.discard(uid)
        pod = self._informers.waiting_pod(uid)
        if pod is None or uid not in self._wanted:
            return
        status, epoch = self._wanted[uid]
        if self._leadership.is_over(epoch):
            self.forget(uid)
        elif not self._leadership.held():
            self._later(pod, REWORDING_PAUSE)
        elif _shown(pod) != status:
            try:
                await mark_unscheduled(self._client, pod, *status)
            except (ApiError, NoReply) as error:
                outdated = isinstance(error, ApiError) and error.is_outdated
                self._later(pod, CONFLICT_PAUSE if outdated else ERROR_PAUSE)
                if not outdated:
                    log.warning("condition not set", pod=pod.key, error=str(error))
                    await asyncio.sleep(NAMESPACE_ERROR_PAUSE)
