"""Stands in for every node's kubelet: starts bound pods and removes terminating ones."""

import asyncio
import itertools
import time
from collections.abc import Callable
from functools import partial
from ipaddress import ip_network
from typing import Self

import msgspec

from spread_scheduler.kube.client import ApiError, NoReply
from spread_scheduler.kube.listing import Resource
from spread_scheduler.kube.retry import retry
from spread_scheduler.kube.timestamps import micro_time
from spread_scheduler.kube.watch import Watch
from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.resources import KINDS

_WORKERS = 8
_POD_NETWORK = "198.18.0.0/15"  # kept for tests; nothing is ever sent there
_GONE_OR_REPLACED = (404, 409, 422)


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    deletion_timestamp: str | None = None
    deletion_grace_period_seconds: int | None = None


class _Status(msgspec.Struct):
    phase: str = "Pending"


class _Pod(msgspec.Struct):
    metadata: _Metadata
    status: _Status = msgspec.field(default_factory=_Status)


class Kubelet:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._held: Callable[[str], bool] = lambda _name: False
        self._pods: dict[str, _Pod] = {}
        self._changed: asyncio.Queue[str] = asyncio.Queue()
        self._addresses = itertools.cycle(ip_network(_POD_NETWORK).hosts())  # for EndpointSlices
        self._tasks: list[asyncio.Task[None]] = []

    def __enter__(self) -> Self:
        self._api.run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        self._api.run(self._stop())

    def hold(self, chosen: Callable[[str], bool] = lambda _name: True) -> None:
        """Leaves the pods with the chosen names as they are: unready, or terminating."""
        self._held = chosen
        self._api.run(self._revisit())

    def release(self) -> None:
        self.hold(lambda _name: False)

    async def _start(self) -> None:
        watch = Watch(
            Resource(self._api.client, KINDS["Pod"].path(), "spec.nodeName!="),
            _Pod,
            self._on_change,
            self._on_delete,
            lambda: None,
        )
        self._tasks = [asyncio.create_task(self._work()) for _ in range(_WORKERS)]
        self._tasks.append(asyncio.create_task(watch.run()))

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def _revisit(self) -> None:
        for uid in self._pods:
            self._changed.put_nowait(uid)

    def _on_change(self, pod: _Pod) -> None:
        self._pods[pod.metadata.uid] = pod
        self._changed.put_nowait(pod.metadata.uid)

    def _on_delete(self, uid: str) -> None:
        self._pods.pop(uid, None)

    async def _work(self) -> None:
        while True:
            advance = partial(self._advance, await self._changed.get())
            await retry(advance, when=lambda error: isinstance(error, ApiError | NoReply))

    async def _advance(self, uid: str) -> None:
        pod = self._pods.get(uid)
        if pod is None or self._held(pod.metadata.name):
            return
        try:
            if pod.metadata.deletion_grace_period_seconds:
                await self._remove(pod.metadata)
            elif pod.status.phase == "Pending" and not pod.metadata.deletion_timestamp:
                await self._mark_ready(pod.metadata)
        except ApiError as error:
            if error.status not in _GONE_OR_REPLACED:
                raise

    async def _remove(self, pod: _Metadata) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}}
        path = KINDS["Pod"].path(pod.namespace, pod.name)
        await self._api.client.request("DELETE", path, body=options)

    async def _mark_ready(self, pod: _Metadata) -> None:
        now = micro_time(time.time())
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
        await self._api.client.request(
            "PATCH",
            KINDS["Pod"].path(pod.namespace, pod.name, "status"),
            body={
                # With the version, a phase that someone else has set since is not overwritten.
                "metadata": {"resourceVersion": pod.resource_version},
                "status": {
                    "phase": "Running",
                    "startTime": now,
                    "conditions": [ready],
                    "podIP": str(next(self._addresses)),
                },
            },
            content_type="application/strategic-merge-patch+json",
        )
