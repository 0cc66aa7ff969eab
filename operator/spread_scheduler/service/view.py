"""Keeps the cache and the queue current, and knows when they can be trusted.

kopf offers the pods that wait for us; the cache's own watch is the authority on what exists. A pod
is queued once both have shown it. Each stream also vouches for the other: a pod that kopf is slow
to offer is queued anyway, and one that the cache is slow to show marks its watch as silent.

kopf costs more for each pod than deciding does, so it rests while there is a backlog. The cache's
watch then fills the queue alone, and the binds that it has yet to show vouch for it.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress

from spread_scheduler.cache.cluster import Change, Cluster
from spread_scheduler.cache.feed import Feed
from spread_scheduler.kube.client import Client, path
from spread_scheduler.kube.watch import Watch
from spread_scheduler.model import api
from spread_scheduler.model.kinds import BUDGETS, KINDS, NODES, PODS
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.queue import Queue

TICK = 0.1
OFFER_PATIENCE = 0.5
SILENCE_PATIENCE = 3.0
BACKLOG = 200  # untried pods
CALM_AFTER = 5.0


def _asks(pod: Pod) -> tuple[object, ...]:
    return pod.template, pod.cohort, pod.anti_affinity_terms, pod.spread_selectors


class View:
    def __init__(self, client: Client, settings: Settings) -> None:
        self.cluster = Cluster()
        self.queue = Queue()
        self.on_settled: list[Callable[[str], None]] = []  # told of our pods that wait no longer
        self._scheduler_name = settings.scheduler_name
        self._feed = Feed(self.cluster)
        self._stirred = asyncio.Event()
        self._offered: dict[str, int] = {}  # by kopf and not yet shown, with the version offered
        self._unoffered: dict[str, float] = {}
        self._acknowledged: set[str] = set()  # bound, says the API server, and not yet shown so
        self.watches = {
            kind: Watch(
                client,
                path(kind.api_version, kind.plural),
                kind.wire,
                self._changed,
                self._deleted,
                self.stir,
                field_selector=kind.field_selector,
            )
            for kind in KINDS
            if settings.preemption or kind is not BUDGETS
        }
        self.pods, self._nodes = self.watches[PODS], self.watches[NODES]
        self._synced = False
        self._kopf_runs = False

    @property
    def synced(self) -> bool:
        self._synced = self._synced or all(watch.synced for watch in self.watches.values())
        return self._synced

    @property
    def fresh(self) -> bool:
        return self.synced and self.pods.fresh and self._nodes.fresh

    def relist(self) -> None:
        self.pods.relist()
        self._nodes.relist()

    def stir(self) -> None:
        """Says that there may be something to decide."""
        self._stirred.set()

    async def stirred(self, within: float) -> None:
        self._stirred.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                await self._stirred.wait()

    def notice(self, change: Change) -> None:
        if change:
            self.queue.notice(change)
            self.stir()

    def offer(self, uid: str, version: int) -> None:
        if uid in self._unoffered:
            self._enqueue(uid)
        elif version > self.pods.version:
            self._offered[uid] = version

    def expect_bound(self, uid: str) -> None:
        if uid in self.cluster.pending:
            self._acknowledged.add(uid)

    def _enqueue(self, uid: str) -> None:
        self._unoffered.pop(uid, None)
        self.queue.add(self.cluster.pending[uid], time.monotonic())
        self.stir()

    def _changed(self, obj: api.Object) -> None:
        if not isinstance(obj, api.Pod):
            self.notice(self._feed.apply(obj))
            return
        pod = parse_pod(obj)
        before = self.cluster.pending.get(pod.uid)
        self.notice(self.cluster.set_pod(pod))
        if pod.template.scheduler_name != self._scheduler_name:
            return
        offered = self._offered.pop(pod.uid, None) is not None
        if not pod.schedulable:
            if before:
                self._settled(pod.uid)
        elif pod.uid in self.queue:
            if before and _asks(before) != _asks(pod):
                self.queue.wake(pod.uid, time.monotonic())
                self.stir()
        elif self._kopf_runs and self.pods.fresh and not offered:
            self._unoffered.setdefault(pod.uid, time.monotonic())
        else:  # what a list finds is queued whole, so that its order holds
            self._enqueue(pod.uid)

    def _deleted(self, uid: str) -> None:
        waited = uid in self.cluster.pending
        self.notice(self._feed.delete(uid))
        if waited:
            self._settled(uid)

    def _settled(self, uid: str) -> None:
        self.notice(self.cluster.release(uid))  # a pod that is terminating can never be bound
        self.queue.discard(uid)
        self._unoffered.pop(uid, None)
        self._acknowledged.discard(uid)
        for listener in self.on_settled:
            listener(uid)

    async def run_kopf(self, operator: Callable[[], Coroutine[None, None, None]]) -> None:
        """Runs the operator whenever there is no backlog."""

        def backlog() -> bool:
            return self.queue.untried + len(self._unoffered) >= BACKLOG

        while not self.synced:
            await asyncio.sleep(TICK)
        while True:
            while backlog():
                await asyncio.sleep(CALM_AFTER)
            async with asyncio.TaskGroup() as group:
                running = group.create_task(operator())
                self._kopf_runs = True
                while not backlog():
                    await asyncio.sleep(TICK)
                self._kopf_runs = False
                for uid in list(self._unoffered):
                    self._enqueue(uid)
                running.cancel()
            await asyncio.sleep(CALM_AFTER)

    async def cross_check(self) -> None:
        version, heard = 0, 0.0
        while True:
            await asyncio.sleep(TICK)
            now = time.monotonic()
            for uid, since in list(self._unoffered.items()):
                if now - since >= OFFER_PATIENCE:
                    self._enqueue(uid)
            self._offered = {u: v for u, v in self._offered.items() if v > self.pods.version}
            if version != self.pods.version or not (self._offered or self._acknowledged):
                version, heard = self.pods.version, now
            elif now - heard >= SILENCE_PATIENCE:
                self._offered.clear()
                self._acknowledged.clear()
                self.pods.reconnect()
