"""Writes to each pod that the fence covers, which revokes any bind that is on its way.

A namespace in which these writes hang or fail must not stop the others. Deciding then goes on
without its pods' binds being revoked, and so do the writes.
"""

import asyncio
from collections.abc import Callable
from functools import partial

import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.pods import revoke_binds
from spread_scheduler.kube.retry import retry, throttled
from spread_scheduler.model.pod import Pod
from spread_scheduler.service.fence import Fence

# Fewer answers than this in that time, and the writes count as hanging.
FEW_ANSWERS, PATIENCE = 100, 3.0
MESSAGE = "The scheduler has changed its leader or restarted, and will try this pod again"

log = structlog.get_logger()


class Revoker:
    def __init__(
        self, client: Client, dispatcher: Dispatcher, fence: Fence, may_write: Callable[[], bool]
    ) -> None:
        self._client = client
        self._dispatcher = dispatcher
        self._fence = fence
        self._may_write = may_write
        self._unanswered: dict[str, Pod] = {}
        self._answers = 0
        self._failing = False
        self._has_work = asyncio.Event()
        fence.on_covered = self._submit

    async def give_up_on_what_hangs(self) -> None:
        fence = self._fence
        while await self._has_work.wait():
            self._answers, from_the_start = 0, set(fence.awaited)
            await asyncio.sleep(PATIENCE)
            late = self._unanswered.keys() & fence.awaited & from_the_start
            hanging = late and self._answers < FEW_ANSWERS and self._may_write()
            if hanging and (self._failing or fence.holds_up_another_namespace(late)):
                log.warning("binds not revoked", pods=len(late))
                fence.stop_awaiting(late)
            if not fence.awaited:
                self._failing = False
                self._has_work.clear()

    def _submit(self, pod: Pod) -> None:
        self._unanswered[pod.uid] = pod
        self._has_work.set()
        self._dispatcher.submit(Write.REVOCATION, pod.namespace, partial(self._revoke, pod))

    async def _revoke(self, pod: Pod) -> None:
        async def write() -> None:
            if self._fence.covers(pod):
                await revoke_binds(self._client, pod, MESSAGE, self._may_write)

        def again(error: BaseException) -> bool:
            self._failing |= not (throttled(error) or isinstance(error, NotSent))
            return isinstance(error, ApiError | NoReply | NotSent)

        await retry(write, when=again)
        self._answers += 1
        if self._unanswered.get(pod.uid) is pod:
            del self._unanswered[pod.uid]
