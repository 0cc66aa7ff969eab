"""Posts Events in the background, at a pace that the API server can bear.

The first note of each pod and reason goes out at once. After that the latest note wins and waits
for its turn, which comes ever less often. A note cannot be changed, so a new one is a new Event;
the same one again only raises its series' count.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply, path
from spread_scheduler.kube.clock import now, until
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.retry import persist, retry
from spread_scheduler.kube.timestamps import micro_time

MAX_WAITING = 50_000
MAX_PODS = 20_000
# The pause after a pod's first, second and later writes for one reason.
NEW_NOTE_PAUSES = (5.0, 20.0, 60.0)
REPEAT_PAUSES = (5.0, 300.0)
DROP_LOG_SECONDS = 30.0
NOTE_BYTES = 1024

log = structlog.get_logger()


@dataclass(slots=True)
class _Event:
    namespace: str
    pod: str
    uid: str
    type: str
    reason: str
    action: str
    note: str
    about: tuple[str, str]
    first: int  # nanoseconds; unique, since it also names the Event
    last: int
    count: int = 1
    written: int = 0  # the count that the server has


@dataclass(slots=True)
class _Series:
    """What one pod has been told for one reason."""

    told: _Event
    latest: _Event
    told_at: float
    writes: int = 1
    timer: asyncio.TimerHandle | None = None
    due: float = 0.0


class Recorder:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        controller: str,
        instance: str,
        on_drop: Callable[[], None],
    ) -> None:
        self._client = client
        self._dispatcher = dispatcher
        self._controller = controller[:63].rstrip(".-")
        self._instance = instance[:128]
        self._on_drop = on_drop
        self._series: OrderedDict[str, dict[str, _Series]] = OrderedDict()  # by uid, then reason
        self._stamp = 0
        self._next_drop_log = 0.0

    def record(
        self,
        namespace: str,
        name: str,
        uid: str,
        type: str,
        reason: str,
        action: str,
        note: str,
        about: tuple[str, str] = ("v1", "Pod"),
    ) -> None:
        """`about` has the apiVersion and the kind of the object that the event is about."""
        self._stamp = at = max(time.time_ns(), self._stamp + 1)
        event = _Event(namespace, name, uid, type, reason, action, note, about, at, at)
        if type == "Normal":  # These say that something happened to the pod, which it does once.
            self._enqueue(event)
            return
        by_reason = self._series.setdefault(uid, {})
        self._series.move_to_end(uid)
        if (series := by_reason.get(reason)) is not None:
            self._continue(series, event)
            return
        by_reason[reason] = _Series(event, event, now())
        self._enqueue(event)
        if len(self._series) > MAX_PODS:
            self.forget(next(iter(self._series)))

    def forget(self, uid: str) -> None:
        """Frees what is kept about a pod. A note that it has not been told still goes out."""
        for series in self._series.pop(uid, {}).values():
            if series.latest is not series.told:
                self._tell(series)
            elif series.timer is not None:
                series.timer.cancel()

    async def flush(self, timeout: float) -> None:
        """Gives what is waiting this long to get out."""
        for uid in list(self._series):
            self.forget(uid)
        await until(lambda: self._dispatcher.is_done_with(Write.EVENT), timeout)

    def _continue(self, series: _Series, event: _Event) -> None:
        for earlier in (series.told, series.latest):
            if earlier.note == event.note:
                earlier.count += 1
                earlier.last = event.last
                event = earlier
                break
        series.latest = event
        pauses = REPEAT_PAUSES if event is series.told else NEW_NOTE_PAUSES
        due = series.told_at + pauses[min(series.writes, len(pauses)) - 1]
        if series.timer is not None:
            if series.due <= due:
                return
            series.timer.cancel()
        series.due = due
        series.timer = asyncio.get_running_loop().call_at(due, self._tell, series)

    def _tell(self, series: _Series) -> None:
        if series.timer is not None:
            series.timer.cancel()
        series.timer = None
        series.told, series.told_at = series.latest, now()
        series.writes += 1
        self._enqueue(series.told)

    def _enqueue(self, event: _Event) -> None:
        self._dispatcher.submit(Write.EVENT, event.namespace, partial(self._post, event))
        if shed := self._dispatcher.shed(Write.EVENT, beyond=MAX_WAITING):
            assert isinstance(shed, partial)
            self._drop(shed.args[0], "too many events are waiting")

    def _drop(self, event: _Event, cause: str) -> None:
        self._on_drop()
        if now() >= self._next_drop_log:
            self._next_drop_log = now() + DROP_LOG_SECONDS
            log.warning("event dropped", pod=f"{event.namespace}/{event.pod}", error=cause)

    async def _post(self, event: _Event) -> None:
        try:
            # While the server is away no other event would fare better.
            await retry(lambda: persist(partial(self._write, event)), when=_is_outage)
        except ApiError as error:
            self._drop(event, str(error))

    async def _write(self, event: _Event) -> None:
        count = event.count
        if count <= event.written:
            return
        name = f"{event.pod[:236].rstrip('.-')}.{event.first:x}"
        series = None
        if count > 1:
            series = {"count": count, "lastObservedTime": micro_time(event.last / 1e9)}
        if not (event.written and await self._patch(event, name, series)):
            existed = not await self._create(event, name, series)
            if existed and series:
                await self._patch(event, name, series)
        event.written = count

    async def _create(self, event: _Event, name: str, series: object) -> bool:
        body = {
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": {"name": name},
            "eventTime": micro_time(event.first / 1e9),
            "series": series,
            "reportingController": self._controller,
            "reportingInstance": self._instance,
            "type": event.type,
            "reason": event.reason,
            "action": event.action,
            "note": _cut(event.note),
            "regarding": {
                "apiVersion": event.about[0],
                "kind": event.about[1],
                "namespace": event.namespace,
                "name": event.pod,
                "uid": event.uid,
            },
        }
        try:
            await self._client.request("POST", _path(event.namespace), body=body)
        except ApiError as error:
            if error.status != 409:
                raise
            return False
        return True

    async def _patch(self, event: _Event, name: str, series: object) -> bool:
        try:
            await self._client.patch(_path(event.namespace, name), {"series": series})
        except ApiError as error:
            if error.status != 404:  # The server keeps an Event for an hour.
                raise
            return False
        return True


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, NoReply)


def _path(namespace: str, name: str = "") -> str:
    return path("events.k8s.io/v1", "events", namespace, name)


def _cut(note: str) -> str:
    encoded = note.encode(errors="replace")
    if len(encoded) > NOTE_BYTES:
        encoded = encoded[: NOTE_BYTES - 4] + b" ..."
    return encoded.decode(errors="ignore")
