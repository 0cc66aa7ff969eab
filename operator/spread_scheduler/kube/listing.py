"""Paged lists, decoded an object at a time so that a bad one stops no other."""

import asyncio
from collections.abc import AsyncIterator, Callable, Container
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

import msgspec
import structlog

from spread_scheduler.kube.client import ApiError, Client
from spread_scheduler.kube.retry import outwait_throttling, persist, retry

PAGE_SIZE = 2000
# How many objects are handled before the lease and the probes get a turn.
SLICE = 100

log = structlog.get_logger()


class Metadata(Protocol):
    @property
    def uid(self) -> str: ...
    @property
    def resource_version(self) -> str | int: ...


class Wire(Protocol):
    @property
    def metadata(self) -> Metadata: ...


T = TypeVar("T", bound=Wire)


class Names(msgspec.Struct, rename="camel", gc=False):
    uid: str = ""
    resource_version: str = "0"
    namespace: str = ""
    name: str = ""
    continue_token: str = msgspec.field(default="", name="continue")
    remaining_item_count: int = 0


class _Named(msgspec.Struct, gc=False):
    metadata: Names


class _Page(msgspec.Struct):
    metadata: Names
    items: list[msgspec.Raw] | None = None


_named = msgspec.json.Decoder(_Named)
_page = msgspec.json.Decoder(_Page)


def names_of(raw: bytes | msgspec.Raw) -> Names:
    return _named.decode(raw).metadata


class Reader(Generic[T]):
    """Turns one object's bytes into a call of `on_object`."""

    def __init__(
        self,
        path: str,
        wire: type[T],
        on_object: Callable[[T], None],
        on_unreadable: Callable[[msgspec.Raw, str], None] | None = None,
    ) -> None:
        self._path = path
        self._decode = msgspec.json.Decoder(wire).decode
        self._on_object = on_object
        self._on_unreadable = on_unreadable

    def read(self, raw: msgspec.Raw, skipped_uids: Container[str] = ()) -> Metadata:
        try:
            obj = self._decode(raw)
            if obj.metadata.uid not in skipped_uids:
                self._on_object(obj)
        except Exception as error:
            names = names_of(raw)
            log.error(
                "unreadable object",
                resource=resource_of(self._path),
                object=f"{names.namespace}/{names.name}".removeprefix("/"),
                error=str(error),
                exc_info=not isinstance(error, ValueError | msgspec.DecodeError),
            )
            if self._on_unreadable and names.uid not in skipped_uids:
                with suppress(ValueError, msgspec.DecodeError):  # It has been logged.
                    self._on_unreadable(raw, str(error))
            return names
        return obj.metadata


def resource_of(path: str) -> str:
    return path.rpartition("/")[2]


def expired(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 410


def unserved(error: BaseException) -> bool:
    """The server lacks the kind, or we may not list it. RBAC answers first, so 403 can be both."""
    return isinstance(error, ApiError) and error.status in (403, 404)


@dataclass(frozen=True, slots=True)
class Resource:
    """The three ways to read one kind of object."""

    client: Client
    path: str
    field_selector: str = ""

    async def peek(self, timeout: float) -> Names:
        """The present version, and how many objects there are. Both come from storage."""
        get = partial(self.client.request, "GET", self.path, urgent=True)
        # A selector hides the count, but a permission that is limited by name needs it.
        by_name = self.field_selector if self.field_selector.startswith("metadata.name=") else ""
        return names_of(await get(params={"limit": "1", "fieldSelector": by_name}, timeout=timeout))

    @asynccontextmanager
    async def stream(self, version: int, seconds: int) -> AsyncIterator[AsyncIterator[bytes]]:
        """The changes after that version, as they come. The server ends it after that long."""
        params = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": str(version),
            "timeoutSeconds": str(seconds),
            "fieldSelector": self.field_selector,
        }
        async with self.client.stream(self.path, params) as reply:
            yield reply.iter_any()

    async def list(
        self,
        on_item: Callable[[msgspec.Raw], object],
        on_first_page: Callable[[Names], None] = lambda metadata: None,
        cached_since: int | None = None,
    ) -> str:
        """Returns the list's version. Raises a 410 if the server forgets the list half-way.

        It shows the present, or with `cached_since` the server's cache, if that is no older.
        """
        start = {}
        if cached_since is not None:  # With version 0 the server would send all in one page.
            start = {
                "resourceVersion": str(cached_since or 1),
                "resourceVersionMatch": "NotOlderThan",
            }
        page = await outwait_throttling(partial(self._fetch, start))
        on_first_page(page.metadata)
        while True:
            token = page.metadata.continue_token
            fetch_next = partial(self._fetch, {"continue": token})
            following = asyncio.create_task(persist(fetch_next)) if token else None
            try:
                for index, raw in enumerate(page.items or ()):
                    if index % SLICE == 0:
                        await asyncio.sleep(0)
                    on_item(raw)
                if following is None:
                    return page.metadata.resource_version
                page = await following
            finally:
                if following is not None and not following.cancel() and not following.cancelled():
                    following.exception()  # Or asyncio reports it as never retrieved.

    async def _fetch(self, params: dict[str, str]) -> _Page:
        params = {"limit": str(PAGE_SIZE), "fieldSelector": self.field_selector} | params
        params = {key: value for key, value in params.items() if value}
        return _page.decode(await self.client.request("GET", self.path, params=params, urgent=True))


async def list_all(
    client: Client,
    path: str,
    wire: type[T],
    on_object: Callable[[T], None],
    *,
    field_selector: str = "",
    on_unreadable: Callable[[msgspec.Raw, str], None] | None = None,
) -> str:
    """Returns the list's version. A list that expires starts over, so objects may repeat."""
    resource = Resource(client, path, field_selector)
    read = Reader(path, wire, on_object, on_unreadable).read
    return await retry(partial(resource.list, read), when=expired, attempts=3)
