"""A watch for each kind, feeding the Scheduler, and whether what they show can be trusted."""

import math
import time
from collections.abc import Callable

import msgspec

from spread_scheduler.kube.client import Client, path
from spread_scheduler.kube.watch import Watch
from spread_scheduler.model import api
from spread_scheduler.model.kinds import FOR_PREEMPTION, FOR_REBALANCING, KINDS, NODES, PODS, Kind
from spread_scheduler.model.outline import outline_of
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.wakeup import Wakeup


def _watched(settings: Settings) -> list[Kind]:
    kinds = [kind for kind in KINDS if settings.preemption or kind not in FOR_PREEMPTION]
    return list(dict.fromkeys([*kinds, *(FOR_REBALANCING if settings.rebalance.enabled else ())]))


class Informers:
    def __init__(self, client: Client, scheduler: Scheduler, wakeup: Wakeup) -> None:
        self.on_settled: list[Callable[[str], None]] = []  # told of pods that wait no longer
        self.on_waiting: list[Callable[[Pod], None]] = []  # told of each change of the others
        self.unreadable: dict[str, tuple[Pod, str]] = {}  # our waiting pods' outlines, and why
        self.admits: Callable[[Pod], bool] = lambda pod: True  # whether to queue a pod at once
        self.others_scheduled_at = -math.inf  # when another scheduler last got or bound a pod
        self._scheduler = scheduler
        self._wakeup = wakeup
        self.watches = {
            kind: Watch(
                client,
                path(kind.api_version, kind.plural),
                kind.wire,
                self._changed,
                self._deleted,
                wakeup.wake,
                field_selector=kind.field_selector,
                optional=kind.optional,
                on_unreadable=self._unreadable_pod if kind is PODS else None,
            )
            for kind in _watched(scheduler.settings)
        }
        self.pods, self._nodes = self.watches[PODS], self.watches[NODES]
        self._synced = False

    @property
    def synced(self) -> bool:
        """Every kind has been listed once."""
        self._synced = self._synced or all(watch.synced for watch in self.watches.values())
        return self._synced

    @property
    def fresh(self) -> bool:
        """The cache shows the present state of pods and nodes."""
        return self.synced and self.pods.fresh and self._nodes.fresh

    def reconnect(self) -> None:
        """The cache is not fresh until pods and nodes have caught up with this moment."""
        self.pods.reconnect()
        self._nodes.reconnect()

    def waiting_pod(self, uid: str) -> Pod | None:
        if uid in self.unreadable:
            return self.unreadable[uid][0]
        return self._scheduler.cluster.pending.get(uid)

    def _changed(self, obj: api.Object) -> None:
        if isinstance(obj, api.Pod):
            self._set_pod(parse_pod(obj))
        else:
            self._scheduler.apply(obj)
        self._wakeup.wake_if_due()

    def _set_pod(self, pod: Pod) -> None:
        waited = self.waiting_pod(pod.uid) is not None
        self._scheduler.set_pod(pod, admit=self.admits(pod))
        self.unreadable.pop(pod.uid, None)
        if waited != pod.schedulable and self._synced and not self._scheduler.is_ours(pod):
            self.others_scheduled_at = time.monotonic()
        if pod.schedulable:
            for listener in self.on_waiting:
                listener(pod)
        elif waited:
            self._settled(pod.uid)

    def _unreadable_pod(self, raw: msgspec.Raw, cause: str) -> None:
        """A pod that runs keeps the room of its last readable version. No other stays cached."""
        pod = outline_of(raw)
        known = self._scheduler.cluster.pending.get(pod.uid)
        if pod.node_name and known:
            self._set_pod(known.on(pod.node_name))
        elif known or (pod.uid in self.unreadable and not pod.schedulable):
            self._deleted(pod.uid)
        if pod.schedulable and self._scheduler.is_ours(pod):
            self.unreadable[pod.uid] = pod, cause

    def _deleted(self, uid: str) -> None:
        waited = self.waiting_pod(uid) is not None
        self.unreadable.pop(uid, None)
        self._scheduler.delete(uid)
        if waited:
            self._settled(uid)
        self._wakeup.wake_if_due()

    def _settled(self, uid: str) -> None:
        for listener in self.on_settled:
            listener(uid)
