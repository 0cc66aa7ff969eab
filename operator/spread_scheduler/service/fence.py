"""Holds deciding back while an earlier leader's binds could still take room that we give away.

A bind names the pod's resourceVersion, and is refused once the pod has changed. Nobody knows which
binds are on their way, so the fence covers every waiting pod that is older than the take-over,
until the watch has shown it changed, bound or gone. That is also proof that the watch has passed
the take-over, so no new list is needed. The `Revoker` changes those pods.
"""

from collections.abc import Callable

from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.scheduler import Scheduler


class Fence:
    def __init__(self, scheduler: Scheduler, on_open: Callable[[], None]) -> None:
        self.on_covered: Callable[[Pod], None] = lambda pod: None
        self.version = 0
        self.covered: dict[str, str] = {}  # the resourceVersion, by uid
        self.awaited: set[str] = set()  # those of the covered pods that hold deciding back
        self._scheduler = scheduler
        self._on_open = on_open

    def cover(self, version: int) -> None:
        """Takes in the pods up to this resourceVersion, those that the watch shows later too."""
        if version > self.version:
            self.version = version
            for pod in self._scheduler.cluster.pending.values():
                self.on_waiting(pod)

    def covers(self, pod: Pod) -> bool:
        return self.covered.get(pod.uid) == pod.resource_version

    def remove(self) -> None:
        self.version = 0
        self.covered.clear()
        self.awaited.clear()

    def on_waiting(self, pod: Pod) -> None:
        if int(pod.resource_version) > self.version:
            self.on_changed(pod.uid)
        elif self._is_ours_to_bind(pod) and not self.covers(pod):
            self.covered[pod.uid] = pod.resource_version
            self.awaited.add(pod.uid)
            self.on_covered(pod)

    def on_changed(self, uid: str) -> None:
        if self.covered.pop(uid, None):
            self.stop_awaiting({uid})

    def stop_awaiting(self, uids: set[str]) -> None:
        self.awaited -= uids
        if not self.awaited:
            self._on_open()

    def holds_up_another_namespace(self, uids: set[str]) -> bool:
        waiting = self._scheduler.cluster.pending.values()
        theirs = {pod.namespace for pod in waiting if pod.uid in uids}
        return any(pod.namespace not in theirs and self._is_ours_to_bind(pod) for pod in waiting)

    def _is_ours_to_bind(self, pod: Pod) -> bool:
        return pod.schedulable and self._scheduler.is_ours(pod)
