"""Decides when to check a ReplicaSet's removal order: soon after its pods have stopped changing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.timers import Timers
from spread_scheduler.spread.ranks import takes_a_rank
from spread_scheduler.spread.repair import repaired_ranks
from spread_scheduler.spread.workloads import Owner, owner_of, pods_of, workload_of

SETTLE_SECONDS = 2.0
SECONDS_A_WRITE = 0.005  # so that repairing a whole cluster leaves the API server to the binds
IN_FLIGHT_A_NAMESPACE = 4
LONGEST_BACKOFF = 600.0


@dataclass(frozen=True, slots=True)
class Rerank:
    """Write these ranks and their costs, and then call `RankRepairs.ended`."""

    owner: Owner
    ranks: list[tuple[Pod, int]]


def _place_in_order(pod: Pod | None) -> object:
    return pod and (pod.node_name, pod.rank, pod.foreign_cost, pod.terminating, pod.label_set)


class RankRepairs:
    def __init__(self, cluster: Cluster, settings: Settings, clock: Callable[[], float]) -> None:
        self._cluster = cluster
        self._settings = settings
        self._clock = clock
        self._started = False
        self._timers: Timers[Owner] = Timers()
        self._with_pods_of_ours: set[Owner] = set()
        self._in_flight: set[Owner] = set()
        self._in_flight_in: Counter[str] = Counter()  # by namespace
        self._in_a_row: Counter[Owner] = Counter()  # repairs that did not leave the order right
        self._not_before = 0.0

    def start(self) -> None:
        """Checks every ReplicaSet once, and from then on each one that changes."""
        self._started = self._settings.even_scale_down
        self._with_pods_of_ours.clear()
        ours = (pod for pod in self._cluster.placed.values() if pod.is_for(self._settings))
        for pod in {pod.label_set: pod for pod in ours}.values():
            self._touch(pod)

    def on_pod(self, before: Pod | None, after: Pod | None) -> None:
        """A placed pod has come, changed or gone."""
        if self._started and _place_in_order(before) != _place_in_order(after):
            if after:
                self._touch(after)
            if before and not (after and after.label_set is before.label_set):
                self._touch(before)
                self._forget_if_gone(owner_of(before))

    def on_node_labels(self, name: str) -> None:
        for pod in self._cluster.pods_on(name):
            self._touch(pod)

    def _touch(self, pod: Pod) -> None:
        """Another scheduler places some of a ReplicaSet's pods while the webhook fails open."""
        if self._started and pod.label_set.owner and pod.label_set.owner.kind == "ReplicaSet":
            owner = owner_of(pod)
            if pod.is_for(self._settings) or owner in self._with_pods_of_ours:
                self._with_pods_of_ours.add(owner)
                self._check_later(owner)

    def _check_later(self, owner: Owner) -> None:
        # Somebody who keeps undoing our writes, or refusing them, gets ever fewer.
        wait = backoff(SETTLE_SECONDS, self._in_a_row[owner] - 2, LONGEST_BACKOFF)
        self._timers.set(owner, self._clock() + wait)

    def _forget_if_gone(self, owner: Owner) -> None:
        if next(pods_of(owner, self._cluster), None) is None:
            self._timers.discard(owner)
            self._with_pods_of_ours.discard(owner)
            del self._in_a_row[owner]

    def next_due(self) -> float:
        return max(self._timers.next_due(), self._not_before)

    def step(self) -> Rerank | None:
        now = self._clock()
        owner = self._timers.pop(now) if now >= self._not_before else None
        if owner is None or owner in self._in_flight:
            return None
        if self._in_flight_in[owner.namespace] >= IN_FLIGHT_A_NAMESPACE:
            self._timers.set(owner, now + SETTLE_SECONDS / 2)
            return None
        ranks = self.needed(owner)
        if not ranks:
            del self._in_a_row[owner]
            return None
        if any(pod.uid in self._cluster.pending for pod, _ in ranks):  # its bind carries a rank
            self._check_later(owner)
            return None
        self._in_a_row[owner] += 1
        self._in_flight.add(owner)
        self._in_flight_in[owner.namespace] += 1
        self._not_before = now + min(SECONDS_A_WRITE * len(ranks), 1)
        return Rerank(owner, ranks)

    def needed(self, owner: Owner) -> list[tuple[Pod, int]]:
        workload = workload_of(owner, self._cluster, self._settings)
        if workload and takes_a_rank(workload) and workload.has_pods_of_ours:
            return repaired_ranks(workload)
        return []

    def ended(self, action: Rerank) -> None:
        """Whether or not the writes succeeded, the order is checked again."""
        self._in_flight.discard(action.owner)
        self._in_flight_in -= Counter([action.owner.namespace])
        self._check_later(action.owner)
