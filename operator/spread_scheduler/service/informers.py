"""A watch for each kind, feeding the Scheduler, and whether what they show can be trusted."""

from collections.abc import Callable

import msgspec
import structlog

from spread_scheduler.kube.client import Client, path
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.listing import Resource
from spread_scheduler.kube.watch import Watch
from spread_scheduler.model import api
from spread_scheduler.model.kinds import FOR_PREEMPTION, FOR_REBALANCING, KINDS, NODES, PODS, Kind
from spread_scheduler.model.outline import outline_of
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.rivals import Rivals
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.wakeup import Wakeup

log = structlog.get_logger()


def _watched(settings: Settings) -> list[Kind]:
    kinds = [kind for kind in KINDS if settings.preemption or kind not in FOR_PREEMPTION]
    for_moves = FOR_REBALANCING if settings.rebalance.moves_pods else ()
    return list(dict.fromkeys([*kinds, *for_moves]))


class Informers:
    def __init__(self, client: Client, scheduler: Scheduler, wakeup: Wakeup) -> None:
        self.synced = False  # whether every kind has been listed once
        self.on_settled: list[Callable[[str], None]] = []  # told of pods that wait no longer
        self.on_waiting: list[Callable[[Pod], None]] = []  # told of each change of the others
        self.on_gated: list[Callable[[Pod], None]] = []
        self.unreadable: dict[str, tuple[Pod, str]] = {}  # our waiting pods' outlines, and why
        self.rivals = Rivals(scheduler.cluster)
        self._scheduler = scheduler
        self._wakeup = wakeup
        self.watches = {
            kind: Watch(
                Resource(client, path(kind.api_version, kind.plural), kind.field_selector),
                kind.wire,
                self._changed,
                self._deleted,
                self._on_state,
                optional=kind.optional,
                dispensable=kind.dispensable,
                on_unreadable=self._unreadable_pod if kind is PODS else None,
            )
            for kind in _watched(scheduler.settings)
        }
        self.pods, self._nodes = self.watches[PODS], self.watches[NODES]

    def _on_state(self) -> None:
        if not self.synced and all(watch.synced for watch in self.watches.values()):
            self.synced, cluster = True, self._scheduler.cluster
            log.info("ready", nodes=len(cluster.nodes), pods=len(cluster.placed))
        self._wakeup.wake()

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
        self._scheduler.set_pod(pod)
        self.unreadable.pop(pod.uid, None)
        if (waited or pod.schedulable) and not self._scheduler.is_ours(pod):
            self.rivals.note(pod, now())
        if pod.schedulable:
            for listener in self.on_waiting:
                listener(pod)
        elif waited:
            self._settled(pod.uid)
        for listener in self.on_gated if pod.gates else ():
            listener(pod)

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
            self.rivals.forget(uid)
            self._settled(uid)
        self._wakeup.wake_if_due()

    def _settled(self, uid: str) -> None:
        for listener in self.on_settled:
            listener(uid)
