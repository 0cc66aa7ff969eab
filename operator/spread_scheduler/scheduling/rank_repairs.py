"""Decides when to check a ReplicaSet's removal order: a moment after anything that bears on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.index import SelectorIndex
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.priorities.preferences import preference_of
from spread_scheduler.scheduling.timers import Timers
from spread_scheduler.spread.ranks import takes_a_rank
from spread_scheduler.spread.repair import repaired_ranks
from spread_scheduler.spread.wishes import Wishes
from spread_scheduler.spread.workloads import Owner, Workload, owner_of, pods_of, workload_of

# Long enough for a lost pod's replacement to be bound, which then usually needs no repair.
QUIET_SECONDS = 0.2
# Pods that we bind bring their ranks, so while they keep coming the check can wait.
LONGEST_WAIT = 2.0
LONGEST_BACKOFF = 600.0
# Each step of one rollout can upset the order of every ReplicaSet whose wishes count its pods. So
# after a repair for other workloads' sake, the next one waits this long.
PAUSE_FOR_OTHERS = 60.0
_SHARE_OF_TIME = 0.1  # for the checks of one ReplicaSet
_APART_AT_START = 0.002  # so that a check that is urgent does not wait behind all the others


@dataclass(frozen=True, slots=True)
class Rerank:
    """Write these ranks and their costs, and then call `RankRepairs.ended`."""

    owner: Owner
    ranks: list[tuple[Pod, int]]


@dataclass(frozen=True, slots=True)
class CostsTakenOver:
    """Somebody else has set the deletion cost of every pod of this one's ReplicaSet."""

    pod: Pod


@dataclass(slots=True)
class _ReplicaSet:
    deadline: float = math.inf  # of the check that is due
    not_before: float = 0.0
    in_flight: bool = False
    others_changed: bool = False  # since the last check
    others_wait_until: float = 0.0
    last_writes: frozenset[tuple[str, int]] = frozenset()
    repeated: int = 0  # repairs in a row that had to repeat a write
    taken_over: bool = False


def _place_for_others(pod: Pod | None) -> object:
    """What another ReplicaSet's wishes can see of it."""
    return pod and (pod.node_name, pod.terminating, pod.label_set)


def _place_in_order(pod: Pod | None) -> object:
    return pod and (_place_for_others(pod), pod.rank, pod.foreign_cost)


class RankRepairs:
    def __init__(self, cluster: Cluster, settings: Settings, clock: Callable[[], float]) -> None:
        self._cluster = cluster
        self._settings = settings
        self._clock = clock
        self._started = False
        self._timers: Timers[Owner] = Timers()
        self._replica_sets: dict[Owner, _ReplicaSet] = {}  # those that have had a pod of ours
        self._minding_others: SelectorIndex[Owner] = SelectorIndex()

    def start(self) -> None:
        """Checks every ReplicaSet once, and from then on each one that changes."""
        self._started = self._settings.even_scale_down
        ours = (pod for pod in self._cluster.placed.values() if pod.is_for(self._settings))
        for number, pod in enumerate({pod.label_set: pod for pod in ours}.values()):
            wait = QUIET_SECONDS + number * _APART_AT_START
            self._touch(pod, wait, quiet=wait)

    def on_pod(self, before: Pod | None, after: Pod | None) -> None:
        """A placed pod has come, changed or gone."""
        if not self._started or _place_in_order(before) == _place_in_order(after):
            return
        if after and after.foreign_cost != (before and before.foreign_cost):
            self._touch(after, within=0)  # whoever sets a cost is about to scale down
        elif after:
            ranked_by_us = after.rank is not None and not after.terminating
            self._touch(after, LONGEST_WAIT if ranked_by_us else QUIET_SECONDS)
        if before and not (after and after.label_set is before.label_set):
            self._touch(before, QUIET_SECONDS)
            self._forget_if_gone(owner_of(before))
        if _place_for_others(before) == _place_for_others(after):
            return
        for pod in {pod.label_set: pod for pod in (before, after) if pod}.values():
            for owner in self._minding_others.near(pod.label_set):
                if owner != owner_of(pod):
                    self._on_other_workload(owner)

    def _on_other_workload(self, owner: Owner) -> None:
        known = self._replica_sets[owner]
        known.others_changed = True
        if self._clock() >= known.others_wait_until:
            self._check(owner, LONGEST_WAIT)
        elif owner not in self._timers:
            self._timers.set(owner, max(known.others_wait_until, known.not_before))

    def on_node(self, name: str) -> None:
        """Its labels or taints have changed."""
        for pod in self._cluster.pods_on(name):
            self._touch(pod, QUIET_SECONDS)

    def _touch(self, pod: Pod, within: float, quiet: float = QUIET_SECONDS) -> None:
        """Another scheduler places some of a ReplicaSet's pods while the webhook fails open."""
        if self._started and pod.label_set.owner and pod.label_set.owner.kind == "ReplicaSet":
            owner = owner_of(pod)
            if owner not in self._replica_sets and pod.is_for(self._settings):
                self._replica_sets[owner] = _ReplicaSet()
            self._check(owner, within, quiet)

    def _check(self, owner: Owner, within: float, quiet: float = QUIET_SECONDS) -> None:
        """Once it has been quiet for so long, or within so many seconds if that is sooner."""
        if known := self._replica_sets.get(owner):
            now = self._clock()
            known.deadline = min(known.deadline, now + within)
            self._timers.set(owner, max(min(known.deadline, now + quiet), known.not_before))

    def _forget_if_gone(self, owner: Owner) -> None:
        if owner in self._replica_sets and next(pods_of(owner, self._cluster), None) is None:
            self._timers.discard(owner)
            self._minding_others.discard(owner)
            del self._replica_sets[owner]

    def next_due(self) -> float:
        return self._timers.next_due()

    def step(self) -> Rerank | CostsTakenOver | None:
        started = self._clock()
        owner = self._timers.pop(started)
        if owner is None or (known := self._replica_sets[owner]).in_flight:
            return None
        known.deadline = math.inf
        if (workload := self._ranked_workload(owner)) is None:
            return None
        if len(workload.pods) > 1 and all(pod.has_foreign_cost for pod in workload.pods):
            was_known, known.taken_over = known.taken_over, True
            return None if was_known else CostsTakenOver(workload.pod)
        wishes = Wishes(workload)
        ranks = repaired_ranks(wishes, preference_of(workload))
        self._minding_others.discard(owner)
        self._minding_others.add(owner, wishes.selectors, needs_all=False)
        known.not_before = started + (self._clock() - started) / _SHARE_OF_TIME
        if any(pod.uid in self._cluster.pending for pod, _ in ranks):  # its bind carries a rank
            self._check(owner, QUIET_SECONDS)
            return None
        if ranks and known.others_changed and started >= known.others_wait_until:
            known.others_wait_until = started + PAUSE_FOR_OTHERS
        known.others_changed = False
        writes = frozenset((pod.uid, rank) for pod, rank in ranks)
        known.repeated = known.repeated + 1 if writes & known.last_writes else 0
        known.last_writes, known.in_flight = writes, bool(ranks)
        return Rerank(owner, ranks) if ranks else None

    def _ranked_workload(self, owner: Owner) -> Workload | None:
        found = workload_of(owner, self._cluster, self._settings)
        return found if found and takes_a_rank(found) and found.has_pods_of_ours else None

    def needed(self, owner: Owner) -> list[tuple[Pod, int]]:
        """The writes that a check would ask for now."""
        workload = self._ranked_workload(owner)
        return repaired_ranks(Wishes(workload), preference_of(workload)) if workload else []

    def ended(self, action: Rerank) -> None:
        """Whether or not the writes succeeded, the order is checked again."""
        if known := self._replica_sets.get(action.owner):
            known.in_flight = False
            if known.repeated:  # somebody who keeps undoing or refusing our writes gets ever fewer
                wait = backoff(QUIET_SECONDS, known.repeated - 1, LONGEST_BACKOFF)
                known.not_before = max(known.not_before, self._clock() + wait)
            self._check(action.owner, QUIET_SECONDS)
