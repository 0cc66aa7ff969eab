"""Picks one pod's node, or says why there is none. `run`, `explain` and `simulate` all use it."""

from dataclasses import dataclass, replace

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Unplaceable, Unsupported
from spread_scheduler.framework.priority import Tiers
from spread_scheduler.model.pod import AVOIDED_NODES, Pod, rank_annotations
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.storage import VolumeChoice
from spread_scheduler.priorities.preferences import preference
from spread_scheduler.priorities.tiers import tiers_for, tiers_key
from spread_scheduler.scheduling import warnings
from spread_scheduler.scheduling.filtering import FilterResult, listed, run_predicates, unavailable
from spread_scheduler.scheduling.scoring import Narrowing, is_last_resort, select_node
from spread_scheduler.scheduling.waiting import awaited_node
from spread_scheduler.scheduling.warnings import PodWarning
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.wishes import Wishes

_AVOIDED_NAMED = 32  # in a pod's annotation


@dataclass(frozen=True)
class Placement:
    node: str
    decided_by: list[str]
    siblings_per_zone: dict[str, int]  # before this pod, in the zones that it could run in
    rank: int | None
    volumes: tuple[VolumeChoice, ...]
    warnings: list[PodWarning]
    filtered: FilterResult
    avoided: tuple[str, ...] = ()  # nodes that fit, and had just failed the workload
    awaits: str = ""  # where a node is on its way that the pod should rather wait for

    @property
    def relaxes_anti_affinity(self) -> bool:
        return any(reason == warnings.ANTI_AFFINITY_RELAXED for reason, _ in self.warnings)

    @property
    def why_it_waits(self) -> str:
        return f"The pod has room, but waits for a node that is on its way in {self.awaits}."

    def as_of(self, pod: Pod) -> "Placement":
        """For a newer version of the pod, which somebody may have given a deletion cost."""
        return replace(self, rank=None) if pod.has_foreign_cost else self

    @property
    def annotations(self) -> dict[str, str]:
        """For the Binding, from which the API server copies them to the pod."""
        ranks = {} if self.rank is None else rank_annotations(self.rank)
        return ranks | {AVOIDED_NODES: ",".join(self.avoided)} if self.avoided else ranks


@dataclass(frozen=True)
class Failure:
    message: str
    wakes_on: ClusterEvent
    warnings: list[PodWarning]
    filtered: FilterResult | None = None  # None if no node was worth looking at
    cause: str = ""  # and then why
    advice: str = ""
    unsupported: bool = False


class Algorithm:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster = cluster
        self.settings = settings
        self._tiers = LRUCache(32)

    def tiers(self, pod: Pod) -> Tiers:
        return self._tiers_of(Wishes(SpreadGroup(pod, self.cluster, self.settings)))

    def _tiers_of(self, wishes: Wishes) -> Tiers:
        return self._tiers.get_or_build(tiers_key(wishes), lambda: tiers_for(wishes))

    def decide(self, pod: Pod, among: Mask | None = None) -> Placement | Failure:
        """Filters and scores every node for a pod that is not placed, and changes nothing.

        With `among`, only those nodes can be chosen.
        """
        cluster = self.cluster
        state = CycleState(pod, cluster, self.settings, preference)
        complaints = warnings.about_annotations(state)
        try:
            filtered = run_predicates(state, cluster)
            if among is not None:
                filtered = FilterResult(filtered.answers, among & cluster.nodes.present)
        except Unsupported as error:
            return Failure(
                f"{error}.", error.wakes_on, complaints, cause=str(error), unsupported=True
            )
        except Unplaceable as error:
            message = unavailable(cluster, str(error))
            return Failure(message, error.wakes_on, complaints, cause=str(error))
        if not cluster.nodes:
            return Failure("no nodes available to schedule pods", ClusterEvent.NODES, complaints)
        if np.count_nonzero(filtered.fits):
            return self._placement(state, filtered, complaints)
        return Failure(
            message=unavailable(cluster, listed(filtered.reasons(cluster.nodes.present))),
            wakes_on=filtered.wakes_on,
            warnings=complaints,
            filtered=filtered,
            advice=_diagnosis(state, cluster, filtered),
        )

    def _placement(
        self, state: CycleState, filtered: FilterResult, complaints: list[PodWarning]
    ) -> Placement:
        cluster, nodes = self.cluster, self.cluster.nodes
        row = nodes.row_of.get(cluster.nominations.get(state.pod.uid, ""))
        fits, tiers, plan = filtered.fits, self._tiers_of(state.wishes), state.volume_plan
        if row is not None and fits[row] and not is_last_resort(row, state, cluster, fits, tiers):
            steps, decided_by = list[Narrowing](), ["NominatedNode"]
        else:
            row, steps = select_node(state, cluster, fits, tiers)
            decided_by = [priority.name for step in steps for priority in step.priorities]
        return Placement(
            node=nodes.name(row),
            decided_by=decided_by,
            siblings_per_zone=_members_per_zone(state.spread_group),
            rank=_rank_on(row, state),
            volumes=tuple(plan.on(row)) if plan else (),
            warnings=[
                *complaints,
                *warnings.about_placement(state, cluster, filtered, row, steps),
            ],
            filtered=filtered,
            avoided=_avoided(state, cluster, filtered),
            awaits="" if decided_by == ["NominatedNode"] else awaited_node(state, fits, row),
        )


def _avoided(state: CycleState, cluster: Cluster, filtered: FilterResult) -> tuple[str, ...]:
    if state.avoided is None:
        return ()
    names = sorted(map(cluster.nodes.name, np.flatnonzero(state.avoided & filtered.fits)))
    return tuple(names[:_AVOIDED_NAMED])


def _members_per_zone(group: SpreadGroup) -> dict[str, int]:
    if group.members is None:
        return {}
    zones = group.zone_level
    by_zone = group.totals(zones)
    listed = enumerate(zip(by_zone.tolist(), group.eligible(zones).by_domain.tolist(), strict=True))
    return dict(sorted((zones.name(zone), int(n)) for zone, (n, usable) in listed if n or usable))


def _rank_on(row: int, state: CycleState) -> int | None:
    if (order := state.removal_order) is None:
        return None
    if order.is_by_domain_with(row):
        return order.free_in_domain(row)
    return order.free_in_replay(row, preference(state))


def _diagnosis(state: CycleState, cluster: Cluster, filtered: FilterResult) -> str:
    def fits_without(other: Pod) -> bool:
        with cluster.supposing(gone=[other]):
            later = CycleState(state.pod, cluster, state.settings)
            return bool(run_predicates(later, cluster).fits.any())

    failed = dict.fromkeys(predicate for predicate, _ in filtered.failed_predicates)
    found = (p.diagnose(state, cluster, fits_without) for p in failed if p.diagnose)
    return " ".join(filter(None, found))
