"""Blocking calls to the API server, plain dicts in and out, over a loop in the background."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from spread_scheduler.kube.client import connect
from spread_scheduler.sandbox.resources import KINDS

T = TypeVar("T")
Object = dict[str, Any]
Objects = list[Object]

MERGE_PATCH = "application/merge-patch+json"
_IN_FLIGHT = 16
_TIMEOUT = 120.0


class Api:
    """Raises the client's ApiError and NoReply. Kinds are named as in manifests: "Pod"."""

    def __init__(self, kubeconfig: Path) -> None:
        self._kubeconfig = kubeconfig
        self._connection = AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self.client = self.run(self._connection.enter_async_context(connect(self._kubeconfig)))
        return self

    def __exit__(self, *_: object) -> None:
        self.run(self._connection.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine on the loop that `client` belongs to."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def request(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        *,
        params: dict[str, str] | None = None,
        content_type: str = "application/json",
    ) -> Object:
        reply = self.client.request(
            method, path, params=params, body=body, content_type=content_type, timeout=_TIMEOUT
        )
        return msgspec.json.decode(self.run(reply), type=Object)

    def create(self, *manifests: Object | Objects) -> Objects:
        """Creates objects, and lists of them, one after the other. Returns them as stored."""
        return [self.run(self._create(manifest)) for manifest in flatten(manifests)]

    def create_many(self, manifests: Iterable[Object]) -> None:
        """Creates objects concurrently, in no set order."""
        remaining = iter(manifests)

        async def create_remaining() -> None:
            for manifest in remaining:
                await self._create(manifest)

        async def create_all() -> None:
            await asyncio.gather(*(create_remaining() for _ in range(_IN_FLIGHT)))

        self.run(create_all())

    def get(self, kind: str, name: str, namespace: str = "default") -> Object:
        return self.request("GET", KINDS[kind].path(namespace, name))

    def list(
        self, kind: str, namespace: str | None = "default", *, labels: str = "", fields: str = ""
    ) -> Objects:
        """With None for the namespace, lists all namespaces."""
        selectors = {"labelSelector": labels, "fieldSelector": fields}
        reply = self.request("GET", KINDS[kind].path(namespace), params=selectors)
        head = {"apiVersion": KINDS[kind].api_version, "kind": kind}
        return [head | item for item in reply["items"]]

    def patch(self, kind: str, name: str, patch: Object, namespace: str = "default") -> Object:
        """A JSON merge patch: None removes a field, and a list is replaced whole."""
        path = KINDS[kind].path(namespace, name)
        return self.request("PATCH", path, patch, content_type=MERGE_PATCH)

    def patch_status(
        self, kind: str, name: str, status: Object, namespace: str = "default"
    ) -> Object:
        path = KINDS[kind].path(namespace, name, "status")
        return self.request("PATCH", path, {"status": status}, content_type=MERGE_PATCH)

    def delete(self, kind: str, name: str, namespace: str = "default", *, grace: int = 0) -> None:
        """Given a grace period, a bound pod stays terminating until a kubelet removes it."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        self.request("DELETE", KINDS[kind].path(namespace, name), options)

    async def _create(self, manifest: Object) -> Object:
        path = KINDS[manifest["kind"]].path(manifest["metadata"].get("namespace", "default"))
        reply = await self.client.request(
            "POST", path, params={"fieldValidation": "Strict"}, body=manifest, timeout=_TIMEOUT
        )
        return msgspec.json.decode(reply, type=Object)


def flatten(manifests: Iterable[Object | Objects]) -> Objects:
    return [one for item in manifests for one in (item if isinstance(item, list) else [item])]
