"""Whether a leader is able to schedule, as any replica can tell.

The leader judges itself, and notes any trouble on the Lease each time that it renews it. A standby
goes by that note, and by how lately it has seen a renewal.
"""

import asyncio

from spread_scheduler.kube import access
from spread_scheduler.kube.client import Client
from spread_scheduler.kube.lease import TROUBLE_ANNOTATION
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.loop import Loop

# The loop turns at least once a second, and the Lease is renewed every two.
SILENT_AFTER = 5.0


class Availability:
    def __init__(
        self, client: Client, informers: Informers, leadership: Leadership, loop: Loop
    ) -> None:
        self._client = client
        self._informers = informers
        self._leadership = leadership
        self._loop = loop
        self._may_bind = True
        if leadership.lease:
            leadership.lease.notes[TROUBLE_ANNOTATION] = self._own_trouble

    def trouble(self) -> str:
        """Why no leader can schedule, or nothing. It only reads, so any thread may ask."""
        lease = self._leadership.lease
        if lease is None or self._leadership.held():
            return self._own_trouble()
        if not self._informers.synced:  # it could not tell which resources are devices
            return "this replica is starting"
        return lease.other_leaders_trouble(SILENT_AFTER)

    def _own_trouble(self) -> str:
        if self._leadership.stopping:
            return "the leader is stopping"
        if self._loop.silent_for > SILENT_AFTER:
            return "the leader is stuck"
        if not self._informers.fresh:
            return "the leader's cache is not up to date"
        if self._leadership.taking_over:
            return "the leader is still taking over"
        return "" if self._may_bind else "the leader has no permission to bind pods"

    async def review_access(self) -> None:
        """A bind that fails for any other cause would fail for the default scheduler too."""
        while True:
            self._may_bind = await access.may(
                self._client, "create", "pods/binding", if_unanswered=self._may_bind
            )
            await asyncio.sleep(access.REVIEW_SECONDS)
