"""Queues a pod once both kopf and the cache's own watch have shown it.

The cache's watch is the authority on what exists. Each stream also checks the other: a pod that
kopf is slow to show is queued anyway, and one that the cache is slow to show marks its watch as
silent.

kopf costs more for each pod than deciding does, so it pauses while there is a backlog. The cache's
watch then fills the queue alone, and is checked by the binds that it has yet to show.
"""

import asyncio

from spread_scheduler.kube.client import Client
from spread_scheduler.kube.clock import now
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.intake.kopf_operator import run_operator
from spread_scheduler.service.wakeup import TICK, Wakeup

KOPF_PATIENCE = 0.5
SILENCE_PATIENCE = 3.0
BACKLOG = 200  # pods that have never been tried
CALM_AFTER = 5.0


class Intake:
    def __init__(
        self, client: Client, scheduler: Scheduler, informers: Informers, wakeup: Wakeup
    ) -> None:
        self._client = client
        self._scheduler = scheduler
        self._informers = informers
        self._pods = informers.pods
        self._wakeup = wakeup
        self._only_in_kopf: dict[str, int] = {}  # with the version that kopf has seen
        self._only_in_cache: dict[str, float] = {}  # with the time since when
        self._acknowledged: set[str] = set()  # changed by us, and not yet shown so by the watch
        self._kopf_runs = False
        informers.admits = self._admits
        informers.on_settled.append(self._forget)

    def expect_change(self, uid: str) -> None:
        if uid in self._scheduler.cluster.pending:
            self._acknowledged.add(uid)

    def _admits(self, pod: Pod) -> bool:
        """Whether a pod that the cache's watch shows is queued at once, or waits for kopf."""
        kopf_has_it = self._only_in_kopf.pop(pod.uid, None) is not None
        self._acknowledged.discard(pod.uid)
        scheduler = self._scheduler
        is_new = pod.schedulable and scheduler.is_ours(pod) and pod.uid not in scheduler.queue
        # What a list finds is queued whole, so that its order holds.
        if is_new and not kopf_has_it and self._kopf_runs and self._pods.fresh:
            self._only_in_cache.setdefault(pod.uid, now())
            return False
        self._only_in_cache.pop(pod.uid, None)
        return True

    def _on_kopf_event(self, uid: str, version: int) -> None:
        if uid in self._only_in_cache:
            self._admit(uid)
        elif version > self._pods.version:
            self._only_in_kopf[uid] = version

    def _admit(self, uid: str) -> None:
        del self._only_in_cache[uid]
        self._scheduler.admit(uid)
        self._wakeup.wake_if_due()

    def _forget(self, uid: str) -> None:
        self._only_in_cache.pop(uid, None)
        self._acknowledged.discard(uid)

    def _has_backlog(self) -> bool:
        return self._scheduler.queue.active + len(self._only_in_cache) >= BACKLOG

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
                self._kopf_runs = True
                while not self._has_backlog():
                    await asyncio.sleep(TICK)
                self._kopf_runs = False
                for uid in list(self._only_in_cache):
                    self._admit(uid)
                running.cancel()
            await asyncio.sleep(CALM_AFTER)

    async def cross_check(self) -> None:
        """Queues the pods that kopf is slow to show, and reconnects a watch that is silent."""
        version, heard = 0, 0.0
        while True:
            await asyncio.sleep(TICK)
            for uid, since in list(self._only_in_cache.items()):
                if now() - since >= KOPF_PATIENCE:
                    self._admit(uid)
            self._only_in_kopf = {
                u: v for u, v in self._only_in_kopf.items() if v > self._pods.version
            }
            if version != self._pods.version or not (self._only_in_kopf or self._acknowledged):
                version, heard = self._pods.version, now()
            elif now() - heard >= SILENCE_PATIENCE:
                self._only_in_kopf.clear()
                self._acknowledged.clear()
                self._pods.reconnect()
