"""A watch for each kind, feeding the Scheduler, and whether what they show can be trusted."""

from collections.abc import Callable

from spread_scheduler.kube.client import Client, path
from spread_scheduler.kube.watch import Watch
from spread_scheduler.model import api
from spread_scheduler.model.kinds import FOR_PREEMPTION, KINDS, NODES, PODS
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.wakeup import Wakeup


class Informers:
    def __init__(self, client: Client, scheduler: Scheduler, wakeup: Wakeup) -> None:
        self.on_settled: list[Callable[[str], None]] = []  # told of pods that wait no longer
        self.admits: Callable[[Pod], bool] = lambda pod: True  # whether to queue a pod at once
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
            )
            for kind in KINDS
            if scheduler.settings.preemption or kind not in FOR_PREEMPTION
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

    def relist(self) -> None:
        self.pods.relist()
        self._nodes.relist()

    def _changed(self, obj: api.Object) -> None:
        if isinstance(obj, api.Pod):
            pod = parse_pod(obj)
            waited = pod.uid in self._scheduler.cluster.pending
            self._scheduler.set_pod(pod, admit=self.admits(pod))
            if waited and not pod.schedulable:
                self._settled(pod.uid)
        else:
            self._scheduler.apply(obj)
        self._wakeup.wake_if_due()

    def _deleted(self, uid: str) -> None:
        waited = uid in self._scheduler.cluster.pending
        self._scheduler.delete(uid)
        if waited:
            self._settled(uid)
        self._wakeup.wake_if_due()

    def _settled(self, uid: str) -> None:
        for listener in self.on_settled:
            listener(uid)
