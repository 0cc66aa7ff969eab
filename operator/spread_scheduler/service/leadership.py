"""When this replica may decide and write: it holds the lease, and has seen its predecessor's work.

An epoch is one unbroken spell of leadership. Losing the lease does not end the process. If nobody
else has led by the time we regain it, the epoch goes on, and so do its reservations: only we
know of the binds that were never answered.
"""

import time

import structlog

from spread_scheduler.kube.client import Client
from spread_scheduler.kube.lease import Lease
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.wakeup import Wakeup

# A quiet watch may be slow to show that it has got as far as the predecessor's. A list cannot be.
HANDOVER_PATIENCE = 1.0

log = structlog.get_logger()


class Leadership:
    def __init__(
        self,
        client: Client,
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
        self._lease_name = lease_name
        self._informers = informers
        self._wakeup = wakeup
        self._awaited_version = 0
        self._awaited_until = 0.0
        self._deciding = False
        self._caught_up = False
        self._walked_away = False

    def held(self) -> bool:
        return not self._walked_away and (self.lease is None or self.lease.held())

    def holds(self, epoch: int) -> bool:
        return self.held() and not self.is_over(epoch)

    def is_over(self, epoch: int) -> bool:
        return self.lease is not None and (self.lease.other_leads or self.lease.epoch != epoch)

    def _changed(self) -> None:
        assert self.lease is not None
        if self._deciding and not self.lease.held():
            self._deciding = False
            log.warning("not leading")
        if self.lease.epoch != self.epoch:
            self.epoch, self._caught_up = self.lease.epoch, False
            self._awaited_version = self.lease.handover or 0
            self._awaited_until = time.monotonic() + HANDOVER_PATIENCE
            if self.lease.handover is None:
                self._informers.relist()
        self._wakeup.wake()

    def may_decide(self) -> bool:
        if self.stopping or not self.holds(self.epoch) or not self._informers.fresh:
            return False
        if self._informers.pods.version < self._awaited_version:
            if time.monotonic() >= self._awaited_until:
                self._awaited_version = 0
                self._informers.relist()
            return False
        if not self._deciding:
            self._deciding = self._caught_up = True
            log.info("leading")
        return True

    async def hand_over(self, binds_seen: bool) -> None:
        """Without a version the successor lists afresh, as it does after a crash."""
        if self.lease:
            trusted = binds_seen and self._caught_up
            await self.lease.release(self._informers.pods.last_event_version if trusted else None)

    def walk_away(self) -> None:
        """Leaves the lease to expire, which gives binds that were never answered time to land."""
        self._walked_away = True
        if self.lease and self.lease.held():
            log.warning("lease not released", lease=self._lease_name, error="binds are unanswered")
