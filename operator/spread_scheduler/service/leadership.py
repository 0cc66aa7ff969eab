"""When this replica may decide and write: it holds the lease, and has seen its predecessor's work.

An epoch is one unbroken spell of leadership. Losing the lease does not end the process. If nobody
else has led by the time we regain it, the epoch goes on, and so do its reservations: only we
know of the binds that were never answered.

A predecessor that saw all its binds through notes a resourceVersion on the lease, and reaching
that is enough. After any other, the watches catch up and the fence revokes its binds.
"""

import asyncio
import time

import structlog

from spread_scheduler.kube.client import Client
from spread_scheduler.kube.lease import Lease
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.fence import Fence
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.wakeup import Wakeup

# After this long, a watch that has not reached the noted version may be silent.
HANDOVER_PATIENCE = 1.0
HANDOVER_POLL = 0.01

log = structlog.get_logger()


class Leadership:
    def __init__(
        self,
        client: Client,
        scheduler: Scheduler,
        informers: Informers,
        wakeup: Wakeup,
        lease_name: str | None,
        identity: str,
    ) -> None:
        self.lease = None
        if lease_name:
            self.lease = Lease(client, client.namespace, lease_name, identity, self._changed)
        self.epoch = 0
        self.stopping = False
        self._informers = informers
        self._wakeup = wakeup
        self._fence = Fence(client, scheduler, informers, wakeup, lambda: self.holds(self.epoch))
        self._new_epoch = asyncio.Event()
        self._taken_over = 0  # the last epoch whose predecessor has been dealt with
        self._deciding = False

    def held(self) -> bool:
        return self.lease is None or self.lease.held()

    def holds(self, epoch: int) -> bool:
        return self.held() and not self.is_over(epoch)

    def is_over(self, epoch: int) -> bool:
        return self.lease is not None and (self.lease.other_leads or self.lease.epoch != epoch)

    @property
    def taking_over(self) -> bool:
        """A predecessor's binds may still land, so nothing is decided yet."""
        return self._taken_over != self.epoch or self._fence.holds_back

    def may_decide(self) -> bool:
        if self.stopping or not self.holds(self.epoch) or self._taken_over != self.epoch:
            return False
        if not self._informers.fresh:
            return False
        pods = self._informers.pods
        if pods.version < pods.version_when_listed:  # only a write can show that nothing is missing
            self._fence.cover(pods.version_when_listed)
        if self._fence.holds_back:
            return False
        if not self._deciding:
            self._deciding = True
            log.info("leading")
        return True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._fence.run())
            if self.lease:
                group.create_task(self.lease.run())
                group.create_task(self._take_over_each_epoch(self.lease))

    async def hand_over(self, binds_seen: bool) -> None:
        """Without a version the successor revokes our binds, as it does after a crash."""
        if self.lease:
            trusted = binds_seen and self._taken_over == self.epoch and self._fence.is_complete
            await self.lease.release(self._informers.pods.last_event_version if trusted else None)

    def _changed(self) -> None:
        assert self.lease is not None
        if self._deciding and not self.lease.held():
            self._deciding = False
            log.warning("not leading")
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
        while not self._informers.pods.synced:
            await asyncio.sleep(HANDOVER_POLL)
        deadline = time.monotonic() + HANDOVER_PATIENCE
        while self._informers.pods.version < version and time.monotonic() < deadline:
            await asyncio.sleep(HANDOVER_POLL)
        return self._informers.pods.version >= version
