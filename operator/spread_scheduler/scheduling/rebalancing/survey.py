"""Finds the workloads that are uneven and settled, one at a time, and offers the worst first."""

import heapq
import math
from collections.abc import Callable

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.rebalancing.steadiness import History
from spread_scheduler.scheduling.timers import Timers
from spread_scheduler.spread.movability import controllers_of, deployment_of, unsettled
from spread_scheduler.spread.workloads import Owner, Workload, owner_of, pods_of, workload_of

BETWEEN_MOVES = 1.0
LONGEST_INTERVAL = 60.0
_SURVEYS_A_RETRY = 10  # after which all are offered again, even if some have yet to have a turn


def _standing(pod: Pod | None) -> object:
    return pod and not pod.terminating and (pod.node_name, pod.ready, pod.label_set.owner)


class Survey:
    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        clock: Callable[[], float],
        on_survey: Callable[[], None],
    ) -> None:
        self.histories: dict[Owner, History] = {}
        self.candidates: dict[str, list[tuple[float, Owner]]] = {}  # a heap for each namespace
        self._cluster = cluster
        self._settings = settings
        self._clock = clock
        self._on_survey = on_survey
        self._interval = min(max(settings.rebalance.settle_seconds / 5, 1), LONGEST_INTERVAL)
        self._next_survey = math.inf
        self._surveys = 0
        self._unsurveyed: list[Owner] = []
        self._soon: Timers[Owner] = Timers()
        self._offered: set[Owner] = set()  # since every workload last had a turn

    def start(self) -> None:
        """Nothing is known of the time before, so every workload has to settle from now."""
        self.histories.clear()
        self._unsurveyed.clear()
        self.candidates.clear()
        self._next_survey = self._clock()
        ours = (pod for pod in self._cluster.placed.values() if pod.is_for(self._settings))
        for pod in {pod.label_set: pod for pod in ours}.values():
            self._changed(pod)

    def on_pod(self, before: Pod | None, after: Pod | None, is_moving: bool) -> None:
        """`is_moving` if one of our moves may be the cause."""
        if (_standing(before) or None) == (_standing(after) or None):
            return
        for pod in () if is_moving else filter(None, (before, after)):
            self._changed(pod)
        if before and next(pods_of(owner_of(before), self._cluster), None) is None:
            self.histories.pop(owner_of(before), None)

    def _changed(self, pod: Pod) -> None:
        owner = pod.label_set.owner
        has_ours = pod.is_for(self._settings) or owner_of(pod) in self.histories
        if has_ours and owner and owner.kind in ("ReplicaSet", "StatefulSet"):
            now = self._clock()
            self.histories.setdefault(owner_of(pod), History(now)).changed = now

    @property
    def next_survey(self) -> float:
        return -math.inf if self._unsurveyed else min(self._next_survey, self._soon.next_due())

    def survey(self) -> None:
        """Begins a survey, or looks at one workload."""
        if owner := self._soon.pop(self._clock()):
            self._offer(owner)
            return
        if self._unsurveyed:
            owner = self._unsurveyed.pop()
            if owner not in self._offered:
                self._offer(owner)
        else:
            self._surveys += 1
            if not self.candidates or self._surveys % _SURVEYS_A_RETRY == 0:
                self.candidates.clear()
                self._offered.clear()
            self._on_survey()
            self._unsurveyed = list(self.histories)
        self._next_survey = self._clock() + self._interval

    def offer_soon(self, owner: Owner) -> None:
        """After a move, once its controllers and its budget have had time to take it in."""
        self._soon.set(owner, self._clock() + BETWEEN_MOVES)

    def _offer(self, owner: Owner) -> None:
        if workload := self.settled(owner):
            self._offered.add(owner)
            waiting = self.candidates.setdefault(owner.namespace, [])
            heapq.heappush(waiting, (-workload.loss_share, owner))

    def take(self, has_a_turn: Callable[[str], bool]) -> Owner:
        """Of those namespaces, the workload that would lose the largest share with one domain."""
        _, owner = min(heap[0] for name, heap in self.candidates.items() if has_a_turn(name))
        heapq.heappop(self.candidates[owner.namespace])
        if not self.candidates[owner.namespace]:
            del self.candidates[owner.namespace]
        return owner

    def settled(self, owner: Owner) -> Workload | None:
        """The workload, if it is uneven and nobody else has changed it for long enough."""
        history, now = self.histories.get(owner), self._clock()
        workload = workload_of(owner, self._cluster, self._settings)
        if history is None or workload is None or len(workload.pods) < 2:
            return None
        own, deployment = controllers = controllers_of(workload)
        history.note_generations(tuple(each.generation if each else 0 for each in controllers), now)
        if not workload.to_even_out:
            history.told = ""
            return None
        if now < history.settles_at(self._settings.rebalance.settle_seconds):
            return None
        if own is None or (deployment is None and deployment_of(workload)):
            return None
        return None if unsettled(workload, (deployment or own).replicas) else workload
