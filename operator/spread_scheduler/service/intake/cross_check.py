"""Notices when the cache's watch of pods has gone silent, and has it reconnect.

No pod waits for this: the cache's watch alone fills the queue. It is silent if it fails to show a
pod that kopf has seen, or a bind that the API server has acknowledged.

kopf costs more for each pod than deciding does, so it pauses while there is a backlog. There are
binds enough to check by then.
"""

import asyncio

from spread_scheduler.kube.client import Client
from spread_scheduler.kube.clock import now
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.intake.kopf_operator import run_operator
from spread_scheduler.service.wakeup import TICK

SILENCE_PATIENCE = 3.0
BACKLOG = 200  # pods that have never been tried
CALM_AFTER = 5.0


class CrossCheck:
    def __init__(self, client: Client, scheduler: Scheduler, informers: Informers) -> None:
        self._client = client
        self._scheduler = scheduler
        self._informers = informers
        self._pods = informers.pods
        self._kopfs_version = 0  # the newest of a pod that it has seen
        self._acknowledged: set[str] = set()  # changed by us, and not yet shown so by the watch
        informers.on_waiting.append(lambda pod: self._acknowledged.discard(pod.uid))
        informers.on_settled.append(self._acknowledged.discard)

    def expect_change(self, uid: str) -> None:
        if uid in self._scheduler.cluster.pending:
            self._acknowledged.add(uid)

    def _on_kopf_event(self, _uid: str, version: int) -> None:
        self._kopfs_version = max(self._kopfs_version, version)

    def _has_backlog(self) -> bool:
        return self._scheduler.queue.active >= BACKLOG

    async def run_kopf(self) -> None:
        """Runs the kopf operator whenever there is no backlog."""
        name = self._scheduler.settings.scheduler_name
        while not self._informers.synced:
            await asyncio.sleep(TICK)
        while True:
            while self._has_backlog():
                await asyncio.sleep(CALM_AFTER)
            async with asyncio.TaskGroup() as group:
                running = group.create_task(run_operator(self._client, name, self._on_kopf_event))
                while not self._has_backlog():
                    await asyncio.sleep(TICK)
                running.cancel()
            await asyncio.sleep(CALM_AFTER)

    async def run(self) -> None:
        version, heard = 0, 0.0
        while True:
            await asyncio.sleep(TICK)
            is_behind = self._kopfs_version > self._pods.version or self._acknowledged
            if version != self._pods.version or not is_behind:
                version, heard = self._pods.version, now()
            elif now() - heard >= SILENCE_PATIENCE:
                self._kopfs_version = 0
                self._acknowledged.clear()
                self._pods.reconnect()
