"""Lists a running cluster into a snapshot."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import structlog
from structlog.typing import EventDict

from spread_scheduler.cli.text import warn
from spread_scheduler.kube.client import ApiError, Client, LoginError, NoReply, connect, path
from spread_scheduler.kube.listing import list_all, names_of, unserved
from spread_scheduler.kube.retry import retry, transient
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Snapshot
from spread_scheduler.model import api
from spread_scheduler.model.kinds import Kind
from spread_scheduler.service.logs import configure_logs

_PROGRESS_EVERY = 1000

T = TypeVar("T")


class Unreadable(Exception):
    """Something that the answer can do without could not be read."""


class _Items(msgspec.Struct):
    items: list[msgspec.Raw] | None = None


class LiveCluster:
    def __init__(self, runner: asyncio.Runner, client: Client) -> None:
        self._runner, self._client = runner, client
        self._listed: set[tuple[str, str]] = set()
        self.namespace = client.namespace

    def read(
        self,
        kind: Kind,
        namespace: str,
        snapshot: Snapshot,
        progress: Callable[[str], None],
        optional: bool,
    ) -> bool:
        namespace = namespace if kind.namespaced and not kind.dispensable else ""
        if self._listed & {(kind.plural, namespace), (kind.plural, "")}:
            return True
        seen = 0

        def add(obj: api.Object) -> None:
            nonlocal seen
            snapshot.add(obj)
            seen += 1
            if seen % _PROGRESS_EVERY == 0:
                progress(f"Listing {kind.plural}: {seen:,}")

        def leave_out(raw: msgspec.Raw, error: str) -> None:
            names = names_of(raw)
            key = f"{names.namespace}/{names.name}".removeprefix("/")
            warn(f"Warning: left out {kind.plural} {key}: {error}")

        progress(f"Listing {kind.plural}")
        where = path(kind.api_version, kind.plural, namespace)
        listing = list_all(
            self._client,
            where,
            kind.wire,
            add,
            field_selector=kind.field_selector,
            on_unreadable=leave_out,
        )
        try:
            self._runner.run(listing)
        except (ApiError, NoReply) as error:
            if kind.dispensable or (kind.optional and unserved(error)):
                if not unserved(error):
                    warn(f"Warning: left out {kind.plural}: {error}")
                self._listed.add((kind.plural, namespace))
                return True
            if isinstance(error, NoReply):
                raise BadInput(str(error)) from None
            if error.status != 403:
                raise BadInput(f"{self._client.server}: listing {kind.plural}: {error}") from None
            if optional:
                return False
            scope = f"in the namespace {namespace}" if namespace else "in the whole cluster"
            raise BadInput(
                f"missing the right to list {kind.plural} {scope} ({error.message})"
            ) from None
        self._listed.add((kind.plural, namespace))
        return True

    def get(self, where: str, wire: type[T], params: Mapping[str, str] | None = None) -> T | None:
        """None if there is no such object."""
        request = partial(self._client.request, "GET", where, params=params)
        try:
            reply = self._runner.run(retry(request, when=transient, attempts=3))
        except ApiError as error:
            if error.status == 404:
                return None
            raise Unreadable(error.message) from None
        except NoReply as error:
            raise Unreadable(str(error)) from None
        return msgspec.json.decode(reply, type=wire)

    def find(self, where: str, wire: type[T], selectors: Mapping[str, str]) -> list[T]:
        """For a list that the selectors keep short."""
        found = self.get(where, _Items, selectors) or _Items()
        return [msgspec.json.decode(item, type=wire) for item in found.items or ()]


def _as_warning(_logger: object, level: str, fields: EventDict) -> EventDict:
    """What is logged as an error also reaches the caller, who words it."""
    if level == "warning":
        warn(f"Warning: {fields['event']} {fields.get('error', '')}".strip())
    raise structlog.DropEvent


@contextmanager
def connected(kubeconfig: Path | None, context: str | None) -> Iterator[LiveCluster]:
    configure_logs()
    structlog.configure(processors=[_as_warning])
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            client = runner.run(stack.enter_async_context(connect(kubeconfig, context)))
        except LoginError as error:
            raise BadInput(str(error)) from None
        try:
            yield LiveCluster(runner, client)
        finally:
            runner.run(stack.aclose())
