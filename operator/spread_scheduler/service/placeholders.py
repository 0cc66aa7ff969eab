"""Keeps one placeholder for each pod that is due one, and no other, whichever leader made it."""

import asyncio
import os
from contextlib import suppress
from functools import partial

import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply, path
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.pods import mark_unscheduled
from spread_scheduler.model.hints import PLACEHOLDER_FOR
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.placeholders import Stranded, placeholder_for, placeholder_name
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.leadership import Leadership

INTERVAL, ERROR_PAUSE = 1.0, 30.0
_WHY = "A placeholder asks the autoscaler for room for another pod, and is never bound."

log = structlog.get_logger()


class Placeholders:
    def __init__(
        self, client: Client, dispatcher: Dispatcher, scheduler: Scheduler, leadership: Leadership
    ) -> None:
        self.stranded = Stranded(scheduler.cluster, scheduler.settings.autoscaling.wait_seconds)
        self._client = client
        self._dispatcher = dispatcher
        self._scheduler = scheduler
        self._cluster = scheduler.cluster
        self._name = scheduler.settings.scheduler_name
        self._leadership = leadership
        self._has_work = asyncio.Event()
        self._paused: dict[str, float] = {}  # by name, until when, after an error
        # Our own pod owns them, so that they go with it when the chart is uninstalled.
        name, uid = os.environ.get("POD_NAME"), os.environ.get("POD_UID")
        own_pod = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid}
        self._owners = [own_pod] if name and uid else []

    def release(self, uid: str) -> None:
        """The pod has a node, or is gone. Its placeholder must go at once: with the room taken,
        the autoscaler would buy it another node."""
        if self.stranded.forget(uid):
            self._has_work.set()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_work.wait(), INTERVAL)
            self._has_work.clear()
            if self._leadership.may_decide():
                await self._reconcile()

    async def _reconcile(self) -> None:
        namespace = self._client.namespace
        wanted = {placeholder_name(p): p for p in self.stranded.due_a_placeholder(now())}
        for pod in wanted.values():
            self._scheduler.expect_no_node(pod.uid)
        present = {
            pod.name: pod
            for pod in self._cluster.pending.values()
            if pod.namespace == namespace
            and pod.label_set.labels.get(PLACEHOLDER_FOR) == self._name
            and not pod.terminating
        }
        self._paused = {name: until for name, until in self._paused.items() if now() < until}
        writes = (
            partial(self._write, name, wanted.get(name), present.get(name))
            for name in (wanted.keys() | present.keys()) - self._paused.keys()
            if not (name in wanted and name in present and present[name].unscheduled)
        )
        await asyncio.gather(
            *(self._dispatcher.call(Write.CONDITION, namespace, w) for w in writes)
        )

    async def _write(self, name: str, served: Pod | None, present: Pod | None) -> None:
        client = self._client
        request = partial(client.request, guard=self._leadership.held)
        try:
            if served is None:
                await request("DELETE", path("v1", "pods", client.namespace, name))
            elif present is None:
                body = placeholder_for(served, self._name)
                body["metadata"]["ownerReferences"] = self._owners
                await request("POST", path("v1", "pods", client.namespace), body=body)
                log.info("placeholder created", pod=served.key, placeholder=name)
            else:
                await mark_unscheduled(client, present, "Unschedulable", _WHY, "")
        except (ApiError, NoReply) as error:
            if not (isinstance(error, ApiError) and error.status in (404, 409)):
                self._paused[name] = now() + ERROR_PAUSE
                log.warning("placeholder not written", placeholder=name, error=str(error))
