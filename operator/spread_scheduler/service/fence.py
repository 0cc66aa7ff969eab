"""Revokes whatever binds an earlier leader may have on their way, before their room is given away.

A bind names the pod's resourceVersion, and is refused once the pod has changed. Nobody knows which
binds are on their way, so the fence writes to every waiting pod that is older than the take-over.
It holds deciding back until the watch has shown each of them changed, bound or gone. That is also
proof that the watch has passed the take-over, so no new list is needed.

A namespace in which these writes hang or fail must not stop the others. Deciding then goes on
without its pods' binds being revoked, and so do the writes.
"""

import asyncio
from collections.abc import Callable

import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.pods import revoke_binds
from spread_scheduler.kube.retry import retry, throttled
from spread_scheduler.kube.work_queues import WorkQueues
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.wakeup import Wakeup

IN_FLIGHT = 32  # for each namespace
# Fewer answers than this in that time, and the writes count as hanging.
FEW_ANSWERS, PATIENCE = 100, 3.0
MESSAGE = "The scheduler has changed its leader or restarted, and will try this pod again"

log = structlog.get_logger()


class Fence:
    def __init__(
        self,
        client: Client,
        scheduler: Scheduler,
        informers: Informers,
        wakeup: Wakeup,
        may_write: Callable[[], bool],
    ) -> None:
        self._client = client
        self._scheduler = scheduler
        self._pods = informers.pods
        self._wakeup = wakeup
        self._may_write = may_write
        self._version = 0
        self._unchanged: dict[str, Pod] = {}  # the waiting pods that are no newer than that
        self._awaited: set[str] = set()  # those of them that hold deciding back
        self._answered: set[str] = set()  # those whose change the watch has yet to show
        self._answers = 0
        self._failing = False
        self._awaiting = asyncio.Event()
        self._writes = WorkQueues(self._revoke, IN_FLIGHT)
        informers.on_waiting.append(self._on_waiting)
        informers.on_settled.append(self._on_changed)

    @property
    def holds_back(self) -> bool:
        return bool(self._awaited)

    @property
    def is_complete(self) -> bool:
        return not self._unchanged and self._pods.version >= self._version

    def cover(self, version: int) -> None:
        """Takes in the pods up to this resourceVersion, those that the watch shows later too."""
        if version > self._version:
            self._version = version
            for pod in self._scheduler.cluster.pending.values():
                self._on_waiting(pod)

    def remove(self) -> None:
        self._version, self._failing = 0, False
        for uid in list(self._unchanged):
            self._on_changed(uid)

    async def run(self) -> None:
        await asyncio.gather(self._writes.run(), self._stop_awaiting_what_hangs())

    def _on_waiting(self, pod: Pod) -> None:
        if int(pod.resource_version) > self._version:
            self._on_changed(pod.uid)
        elif self._is_ours_to_bind(pod) and not self._is_unchanged(pod):
            self._unchanged[pod.uid] = pod
            self._answered.discard(pod.uid)
            self._awaited.add(pod.uid)
            self._awaiting.set()
            self._writes.add(pod.namespace, pod)

    def _on_changed(self, uid: str) -> None:
        if self._unchanged.pop(uid, None):
            self._awaited.discard(uid)
            self._answered.discard(uid)
            if not self._awaited:
                self._wakeup.wake()

    def _is_unchanged(self, pod: Pod) -> bool:
        known = self._unchanged.get(pod.uid)
        return known is not None and known.resource_version == pod.resource_version

    def _is_ours_to_bind(self, pod: Pod) -> bool:
        return pod.schedulable and self._scheduler.is_ours(pod)

    async def _revoke(self, pod: Pod) -> None:
        async def write() -> None:
            if self._is_unchanged(pod):
                await revoke_binds(self._client, pod, MESSAGE, self._may_write)

        def again(error: BaseException) -> bool:
            self._failing |= not (throttled(error) or isinstance(error, NotSent))
            return isinstance(error, ApiError | NoReply | NotSent)

        await retry(write, when=again)
        self._answers += 1
        if self._is_unchanged(pod):
            self._answered.add(pod.uid)

    async def _stop_awaiting_what_hangs(self) -> None:
        while await self._awaiting.wait():
            self._answers, from_the_start = 0, set(self._awaited)
            await asyncio.sleep(PATIENCE)
            unanswered = (self._awaited & from_the_start) - self._answered
            hanging = unanswered and self._answers < FEW_ANSWERS and self._may_write()
            if hanging and (self._failing or self._holds_up_another_namespace(unanswered)):
                log.warning("binds not revoked", pods=len(unanswered))
                self._awaited -= unanswered
                self._wakeup.wake()
            if not self._awaited:
                self._awaiting.clear()

    def _holds_up_another_namespace(self, unanswered: set[str]) -> bool:
        waiting = self._scheduler.cluster.pending.values()
        slow = {pod.namespace for pod in waiting if pod.uid in unanswered}
        return any(pod.namespace not in slow and self._is_ours_to_bind(pod) for pod in waiting)
