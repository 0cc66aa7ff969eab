"""Leader election on a Lease, with no trust in any clock but our own.

- The leader holds the lease for DEADLINE seconds from the *start* of its last renewal. A standby
  takes it after seeing it unchanged for DURATION, which is longer, so the two never overlap.
- A standby counts only time in which it reached the API server. After an outage the old leader,
  which knows its unanswered binds, therefore gets the first chance.
- A claim is told apart by its holder and acquireTime, which makes a write whose reply was lost
  recognisable as ours, and an earlier process of the same name a stranger.
"""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply, path
from spread_scheduler.kube.retry import retry, transient
from spread_scheduler.kube.timestamps import micro_time

HANDOVER_ANNOTATION = "spread-scheduler/handover-version"
TROUBLE_ANNOTATION = "spread-scheduler/unable-to-schedule"
WEBHOOK_ANNOTATION = "spread-scheduler/webhook-unreachable"
ZONES_ANNOTATION = "spread-scheduler/zones-without-a-node"

DURATION, DEADLINE = 15.0, 10.0
RENEW_EVERY, POLL_EVERY = 2.0, 0.5

log = structlog.get_logger()


class Spec(msgspec.Struct, rename="camel", omit_defaults=True):
    holder_identity: str = ""
    lease_duration_seconds: int | None = None
    acquire_time: str | None = None
    renew_time: str | None = None
    lease_transitions: int = 0


class Record(msgspec.Struct, rename="camel"):
    metadata: dict[str, Any]  # whole, so that an update keeps what others put there
    spec: Spec = msgspec.field(default_factory=Spec)
    api_version: str = "coordination.k8s.io/v1"
    kind: str = "Lease"

    @property
    def version(self) -> str:
        return str(self.metadata.get("resourceVersion", ""))

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.metadata.get("annotations") or {})


@dataclass(slots=True)
class _Claim:
    acquire_time: str
    transitions: int
    replaces: str  # the version of the Lease that it was written over
    handover: int | None
    has_predecessor: bool
    won: bool = False


class LeaseStore:
    """Reads and writes one Lease. A missing one reads as a record with no version."""

    def __init__(self, client: Client, namespace: str, name: str) -> None:
        self.name = name
        self._client = client
        self._path = partial(path, "coordination.k8s.io/v1", "leases", namespace)

    async def read(self) -> Record:
        try:
            return await self._request("GET", self._path(self.name), None)
        except ApiError as error:
            if error.reason != "NotFound":
                raise
            return Record({"name": self.name})

    async def write(self, record: Record) -> Record:
        if record.version:
            return await self._request("PUT", self._path(self.name), record)
        return await self._request("POST", self._path(), record)

    async def _request(self, method: str, target: str, body: Record | None) -> Record:
        timeout = DEADLINE / 2  # short enough for a second try
        reply = await self._client.request(method, target, body=body, timeout=timeout, urgent=True)
        return msgspec.json.decode(reply, type=Record)


class Lease:
    def __init__(self, store: LeaseStore, identity: str) -> None:
        self.on_change: Callable[[], None] = lambda: None
        # Grows when we acquire the lease, but not when we regain it with nobody in between.
        self.epoch = 0
        self.other_leads = False
        # The resourceVersion that this epoch's predecessor noted; None after a crash.
        self.handover: int | None = None
        # Written with each renewal, unless empty: for the standbys' webhooks, and for `report`.
        self.notes: dict[str, Callable[[], str]] = {
            TROUBLE_ANNOTATION: lambda: "",
            WEBHOOK_ANNOTATION: lambda: "",
        }
        self._others_trouble = ""
        self._other_renewed_after = -math.inf
        self.has_predecessor = False
        self._store = store
        self._identity = identity
        self._now = asyncio.get_running_loop().time  # the webhook's thread asks, too
        self._claim: _Claim | None = None
        self._held_until = -math.inf
        self._lapse: asyncio.TimerHandle | None = None
        self._seen_version: str | None = None
        self._seen_at: float | None = None
        self._unchanged_for = 0.0
        self._announced = (False, 0, False)
        self._writing = asyncio.Lock()
        self._released = False

    def held(self) -> bool:
        return self._now() < self._held_until and not self._released

    def other_leaders_trouble(self, patience: float) -> str:
        """Nothing if another replica has renewed within `patience` seconds, and noted none."""
        if not self.other_leads or self._now() - self._other_renewed_after > patience:
            return "no leader has renewed the Lease lately"
        return self._others_trouble

    async def run(self) -> None:
        ours: Record | None = None
        trouble = ""
        while not self._released:
            started, asked_to_wait = self._now(), 0.0
            try:
                async with self._writing:
                    ours = await (self._renew(ours) if ours else self._contend())
                trouble = ""
            except (ApiError, NoReply, msgspec.DecodeError) as error:
                ours = self._seen_at = None
                if isinstance(error, ApiError):  # But a leader must get a try before its deadline.
                    asked_to_wait = min(error.retry_after or 0.0, DEADLINE / 4)
                if not _lost_race(error) and str(error) != trouble:
                    trouble = str(error)
                    log.warning("lease unreachable", lease=self._store.name, error=trouble)
            self._announce()
            period = RENEW_EVERY if ours else POLL_EVERY
            await asyncio.sleep(max(started + period - self._now(), asked_to_wait))

    async def release(self, version: int | None) -> None:
        """Gives the lease up for good. If that fails, it expires as after a crash."""
        self._released = True
        self._announce()
        if self._claim is None:
            return

        async def hand_over() -> None:
            record = await self._store.read()
            if self._is_ours(record):
                spec = Spec(lease_transitions=record.spec.lease_transitions)
                await self._put(record, spec, handover=version)

        try:
            async with asyncio.timeout(DEADLINE / 2), self._writing:
                await retry(hand_over, when=lambda error: transient(error) or _lost_race(error))
        except (ApiError, TimeoutError, msgspec.DecodeError) as error:
            log.warning(
                "lease not released", lease=self._store.name, error=str(error) or "timed out"
            )

    async def _contend(self) -> Record | None:
        record = await self._store.read()
        deleted = not record.version
        if self._is_ours(record) or (deleted and self.held()):
            return await self._renew(record)
        self._held_until = -math.inf
        self._count_unchanged(record)
        # The holder of a deleted Lease does not know yet, and leads on.
        self.other_leads = bool(record.spec.holder_identity) or (deleted and self.other_leads)
        duration = record.spec.lease_duration_seconds or DURATION
        if self.other_leads and self._unchanged_for < duration:
            return None
        if self._claim is None or self._claim.won or self._claim.replaces != record.version:
            noted = record.annotations.get(HANDOVER_ANNOTATION, "")
            self._claim = _Claim(
                acquire_time=micro_time(time.time()),
                transitions=0 if deleted else record.spec.lease_transitions + 1,
                replaces=record.version,
                handover=int(noted) if noted.isdecimal() and not self.other_leads else None,
                has_predecessor=self.other_leads or not deleted,
            )
        return await self._renew(record)

    def _count_unchanged(self, record: Record) -> None:
        now = self._now()
        if record.version != self._seen_version:
            self._seen_version, self._unchanged_for = record.version, 0.0
            self._others_trouble = record.annotations.get(TROUBLE_ANNOTATION, "")
            renewed_after = self._seen_at if record.spec.holder_identity else None
            self._other_renewed_after = renewed_after or -math.inf
        elif self._seen_at is not None:
            # In a longer gap the server was stalled, or we were.
            self._unchanged_for += min(now - self._seen_at, 3 * POLL_EVERY)
        self._seen_at = now

    async def _renew(self, record: Record) -> Record | None:
        claim = self._claim
        if claim is None or self._released:
            return None
        started = self._now()
        spec = Spec(
            holder_identity=self._identity,
            lease_duration_seconds=math.ceil(DURATION),
            acquire_time=claim.acquire_time,
            renew_time=micro_time(time.time()),
            lease_transitions=claim.transitions,
        )
        record = await self._put(record, spec, handover=None)
        self._announce()  # A lapse is reported even if the process slept through its timer.
        if not claim.won:
            claim.won = True
            self.epoch += 1
            self.handover, self.has_predecessor = claim.handover, claim.has_predecessor
        self.other_leads = False
        self._held_until = started + DEADLINE
        if self._lapse is not None:
            self._lapse.cancel()
        # The loop's timers are coarser than our clock, and may fire a little early.
        left = self._held_until - self._now() + 0.01
        self._lapse = asyncio.get_running_loop().call_later(left, self._announce)
        return record

    def _is_ours(self, record: Record) -> bool:
        return (
            self._claim is not None
            and record.spec.holder_identity == self._identity
            and record.spec.acquire_time == self._claim.acquire_time
        )

    def _announce(self) -> None:
        state = (self.held(), self.epoch, self.other_leads)
        if state != self._announced:
            self._announced = state
            self.on_change()

    async def _put(self, record: Record, spec: Spec, *, handover: int | None) -> Record:
        annotations = record.annotations
        annotations.pop(HANDOVER_ANNOTATION, None)
        for key, note in self.notes.items():
            annotations.pop(key, None)
            if spec.holder_identity and (text := note()):
                annotations[key] = text
        if handover is not None:
            annotations[HANDOVER_ANNOTATION] = str(handover)
        return await self._store.write(Record(record.metadata | {"annotations": annotations}, spec))


def _lost_race(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 409
