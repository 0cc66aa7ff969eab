"""Follows one kind of object for ever, and knows whether its view can be trusted.

    listing ──▶ following ──(the stream ends on time)──▶ following
       ▲            │ anything else
       └─(410)─ catching up ──▶ following

The view is fresh only while following. A quiet stream looks like a dead one, so the server is
asked to end each stream soon, and one that outlasts that is broken. A resumed stream does not
say when its backlog is through: it has caught up when it reaches the version that the cluster
had on resuming, or when a whole short stream passes with nothing to tell.

The server keeps only about a minute of changes, and a large list takes longer. So the stream is
followed from the list's first page on, and what it has shown is skipped in the later pages.
"""

import asyncio
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Generic

import msgspec
import structlog

from spread_scheduler.kube.client import TIMEOUT_SECONDS, ApiError, NoReply, Status
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.listing import (
    SLICE,
    Metadata,
    Names,
    Reader,
    Resource,
    T,
    expired,
    names_of,
    resource_of,
    unserved,
)
from spread_scheduler.kube.retry import retry, transient

# A range, so that the watches do not all come back at the same moment.
STREAM_SECONDS = (15, 20)
CATCH_UP_SECONDS = 1
GRACE_SECONDS = 5.0
# A list shows the moment of its first page, which after this long is no longer the present.
SLOW_LIST_SECONDS = 5.0
# From this size a list comes from the server's cache, which is quicker but must be caught up with.
MANY = 10_000
# How often to look for an optional kind, which an upgrade of the cluster may bring.
ABSENT_SECONDS = 60.0

log = structlog.get_logger()


class _Event(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


_decode_event = msgspec.json.Decoder(_Event).decode


class Watch(Generic[T]):
    """After a new list, `on_delete` comes last: an object may arrive before its namesake goes."""

    def __init__(
        self,
        resource: Resource,
        wire: type[T],
        on_change: Callable[[T], None],
        on_delete: Callable[[str], None],
        on_state: Callable[[], None],
        *,
        optional: bool = False,
        dispensable: bool = False,
        on_unreadable: Callable[[msgspec.Raw, str], None] | None = None,
    ) -> None:
        self._optional = optional
        self._dispensable = dispensable  # then it counts as listed once that has failed
        self.synced = False
        self.fresh = False
        self.version = 0
        # Unlike `version`, which lists and bookmarks advance, any other watcher will reach this.
        self.last_event_version = 0
        # The cluster's own when the last list began. A list from the server's cache can be older.
        self.version_when_listed = 0
        self._resource = resource
        self._name = resource_of(resource.path)
        self._read = Reader(resource.path, wire, on_change, on_unreadable).read
        self._on_delete = on_delete
        self._on_state = on_state
        self._uids: set[str] = set()
        self._must_list = True
        self._may_list_from_cache = True
        self._streamed: set[str] | None = None  # during a list, the uids that the stream has shown
        self._catch_up_to = 0
        self._patience = GRACE_SECONDS  # for a reply; it grows while the server is slower than that
        self._trouble = ""
        self._step: asyncio.Task[None] | None = None

    async def run(self) -> None:
        while True:
            self._step = step = asyncio.create_task(retry(self._advance, when=self._broke))
            try:
                await asyncio.wait([step])
            finally:
                step.cancel()
            if not step.cancelled():
                step.result()

    def reconnect(self) -> None:
        """Drops a stream that is suspected of silence, and catches up on a new one."""
        if self.fresh and self._step is not None:
            self._step.cancel()
            self._set_state(synced=True, fresh=False)

    async def present_version(self) -> int:
        """The cluster's resourceVersion at some moment after this call, however long that takes."""
        present = await retry(self._peek, when=lambda error: True)
        return int(present.resource_version)

    async def _advance(self) -> None:
        try:
            if self._must_list:
                await self._list()
            elif self.fresh:
                await self._stream(random.randint(*STREAM_SECONDS))
            else:
                await self._catch_up()
        except ApiError as error:
            if not (self._optional and unserved(error)):
                raise
            await self._wait_while_absent(certainly=error.status == 404)

    async def _wait_while_absent(self, certainly: bool) -> None:
        for uid in list(self._uids) if certainly else ():
            self._delete(uid)
        self._must_list = True
        self._set_state(synced=True, fresh=True)
        await asyncio.sleep(ABSENT_SECONDS)

    async def _peek(self) -> Names:
        try:
            return await self._resource.peek(self._patience)
        except NoReply:
            self._wait_longer()
            raise

    def _wait_longer(self) -> None:
        self._patience = min(2 * self._patience, TIMEOUT_SECONDS)

    async def _list(self) -> None:
        started = now()
        present = await self._peek()
        from_cache = present.remaining_item_count >= MANY and self._may_list_from_cache
        self._may_list_from_cache = not from_cache  # in case this list fails
        vanished = set(self._uids)
        streamed = self._streamed = set()
        streams: list[asyncio.Task[None]] = []

        def on_first_page(page: Names) -> None:
            self.version = int(page.resource_version)
            self.last_event_version = min(self.last_event_version, self.version)
            if page.continue_token:
                streams.append(asyncio.create_task(self._stream_beside_list()))

        def on_item(raw: msgspec.Raw) -> None:
            metadata = self._read(raw, streamed)
            if metadata.uid not in streamed:
                self._uids.add(metadata.uid)
            vanished.discard(metadata.uid)
            self.last_event_version = max(self.last_event_version, int(metadata.resource_version))

        try:
            cached_since = self.last_event_version if from_cache else None
            await self._resource.list(on_item, on_first_page, cached_since)
        finally:
            self._streamed = None
            for stream in streams:
                stream.cancel()
        for index, uid in enumerate(vanished - streamed):
            if index % SLICE == 0:
                await asyncio.sleep(0)
            self._delete(uid)
        self.version_when_listed = int(present.resource_version)
        self._must_list, self._may_list_from_cache = False, True
        is_recent = not from_cache and now() - started < SLOW_LIST_SECONDS
        self._set_state(synced=True, fresh=is_recent)

    async def _stream_beside_list(self) -> None:
        with suppress(Exception):  # Resuming after the list meets the same error, and reports it.
            while True:
                await retry(lambda: self._stream(STREAM_SECONDS[0]), when=transient)

    async def _catch_up(self) -> None:
        self._catch_up_to = int((await self._peek()).resource_version)
        if self._catch_up_to < self.version:
            raise ApiError(410, "Gone", "the cluster has gone back to an older resourceVersion")
        while not self.fresh:
            before = self.version
            await self._stream(CATCH_UP_SECONDS)
            if self.version == before:
                self._set_state(synced=True, fresh=True)

    async def _stream(self, seconds: int) -> None:
        """Returns only if the server ended the stream when it was asked to."""
        asked, answered = now(), None
        try:
            async with (
                asyncio.timeout(self._patience) as deadline,
                self._resource.stream(self.version, seconds) as chunks,
            ):
                answered = now()
                self._patience = max(GRACE_SECONDS, 2 * (answered - asked))
                deadline.reschedule(answered + seconds + GRACE_SECONDS)
                unfinished = b""
                async for chunk in chunks:
                    *lines, unfinished = (unfinished + chunk).split(b"\n")
                    for start in range(0, len(lines), SLICE):
                        for line in lines[start : start + SLICE]:
                            self._handle(_decode_event(line))
                        await asyncio.sleep(0)
                    if not (self.fresh or self._must_list) and self.version >= self._catch_up_to:
                        self._set_state(synced=True, fresh=True)
        except TimeoutError:
            if answered is None:
                self._wait_longer()
            raise NoReply("the watch went silent") from None
        if now() - asked < seconds * 0.9:
            raise NoReply("the server ended the watch early")

    def _handle(self, event: _Event) -> None:
        if event.type in ("ADDED", "MODIFIED"):
            metadata = self._read(event.object)
            self._uids.add(metadata.uid)
            self._note_event(metadata)
        elif event.type == "DELETED":
            names = names_of(event.object)
            self._delete(names.uid)
            self._note_event(names)
        elif event.type == "BOOKMARK":
            self.version = max(self.version, int(names_of(event.object).resource_version))
        else:
            status = msgspec.json.decode(event.object, type=Status)
            raise ApiError(status.code, status.reason, status.message)

    def _note_event(self, metadata: Metadata) -> None:
        self.version = self.last_event_version = int(metadata.resource_version)
        if self._streamed is not None:
            self._streamed.add(metadata.uid)

    def _delete(self, uid: str) -> None:
        self._uids.discard(uid)
        try:
            self._on_delete(uid)
        except Exception:
            log.exception("unreadable object", resource=self._name, object=uid)

    def _broke(self, error: BaseException) -> bool:
        # Resuming would meet the same bytes again, whereas a list goes past them.
        if expired(error) or not isinstance(error, ApiError | NoReply):
            self._must_list = True
        if str(error) != self._trouble:
            self._trouble = str(error)
            log.warning("watch broken", resource=self._name, error=self._trouble)
        self._set_state(synced=self.synced or self._dispensable, fresh=False)
        return True

    def _set_state(self, *, synced: bool, fresh: bool) -> None:
        if fresh and self._trouble:
            self._trouble = ""
            log.info("watch restored", resource=self._name)
        if (synced, fresh) != (self.synced, self.fresh):
            self.synced, self.fresh = synced, fresh
            self._on_state()
