"""When this replica may decide and write: it holds the lease, and has seen its predecessor's work.

An epoch is one unbroken spell of leadership. Losing the lease does not end the process. If nobody
else has led by the time we regain it, the epoch goes on, and so do its reservations: only we
know of the binds that were never answered.

A predecessor that saw all its binds through notes a resourceVersion on the lease, and reaching
that is enough. After any other, the watches catch up and the fence revokes its binds.
"""

import asyncio
import math

import structlog

from spread_scheduler.kube.clock import until
from spread_scheduler.kube.lease import Lease
from spread_scheduler.service.fence import Fence
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.wakeup import Wakeup

# After this long, a watch that has not reached the noted version may be silent.
HANDOVER_PATIENCE = 1.0

log = structlog.get_logger()


class Leadership:
    def __init__(
        self, lease: Lease | None, fence: Fence, informers: Informers, wakeup: Wakeup
    ) -> None:
        self.lease = lease
        if lease:
            lease.on_change = self._changed
        self.epoch = 0
        self.stopping = False
        self._informers = informers
        self._wakeup = wakeup
        self._fence = fence
        self._new_epoch = asyncio.Event()
        self._taken_over = 0  # the last epoch whose predecessor has been dealt with
        self._deciding = False

    def held(self) -> bool:
        return self.lease is None or self.lease.held()

    def holds(self, epoch: int) -> bool:
        return self.held() and not self.is_over(epoch)

    def may_write(self) -> bool:
        return self.holds(self.epoch)

    def is_over(self, epoch: int) -> bool:
        return self.lease is not None and (self.lease.other_leads or self.lease.epoch != epoch)

    @property
    def taking_over(self) -> bool:
        """A predecessor's binds may still land, so nothing is decided yet."""
        return self._taken_over != self.epoch or bool(self._fence.awaited)

    def may_decide(self) -> bool:
        if self.stopping or not self.may_write() or self._taken_over != self.epoch:
            return False
        if not self._informers.fresh:
            return False
        pods = self._informers.pods
        if pods.version < pods.version_when_listed:  # only a write can show that nothing is missing
            self._fence.cover(pods.version_when_listed)
        if self._fence.awaited:
            return False
        if not self._deciding:
            self._deciding = True
            log.info("leading")
        return True

    async def run(self) -> None:
        if self.lease:
            async with asyncio.TaskGroup() as group:
                group.create_task(self.lease.run())
                group.create_task(self._take_over_each_epoch(self.lease))

    async def hand_over(self, binds_seen: bool) -> None:
        """Without a version the successor revokes our binds, as it does after a crash."""
        if self.lease:
            fence, pods = self._fence, self._informers.pods
            is_fenced = not fence.covered and pods.version >= fence.version
            trusted = binds_seen and self._taken_over == self.epoch and is_fenced
            await self.lease.release(pods.last_event_version if trusted else None)

    def _changed(self) -> None:
        assert self.lease is not None
        if self._deciding and not self.lease.held():
            self._deciding = False
            (log.info if self.stopping else log.warning)("not leading")
        if self.is_over(self.epoch):
            self._fence.remove()
        if self.lease.epoch != self.epoch:
            self.epoch = self.lease.epoch
            self._new_epoch.set()
        self._wakeup.wake()

    async def _take_over_each_epoch(self, lease: Lease) -> None:
        while await self._new_epoch.wait():
            self._new_epoch.clear()
            epoch = self.epoch
            if lease.has_predecessor and not await self._reaches(lease.handover):
                self._informers.reconnect()
                present = await self._informers.pods.present_version()
                if not self.is_over(epoch):
                    self._fence.cover(present)
            self._taken_over = epoch
            self._wakeup.wake()

    async def _reaches(self, version: int | None) -> bool:
        """Whether the watch of pods gets as far as the predecessor's, and soon."""
        if version is None:
            return False
        pods = self._informers.pods
        await until(lambda: pods.synced, math.inf)
        return await until(lambda: pods.version >= version, HANDOVER_PATIENCE)
