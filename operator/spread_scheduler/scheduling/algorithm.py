"""Picks one pod's node, or says why there is none. `run`, `explain` and `simulate` all use it."""

from dataclasses import dataclass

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
from spread_scheduler.priorities.tiers import tiers_for, tiers_key
from spread_scheduler.scheduling import warnings
from spread_scheduler.scheduling.filtering import FilterResult, listed, run_predicates, unavailable
from spread_scheduler.scheduling.scoring import select_node
from spread_scheduler.scheduling.warnings import PodWarning
from spread_scheduler.spread.group import SpreadGroup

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

    @property
    def relaxes_anti_affinity(self) -> bool:
        return any(reason == warnings.ANTI_AFFINITY_RELAXED for reason, _ in self.warnings)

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
        return self._tiers_of(SpreadGroup(pod, self.cluster, self.settings))

    def _tiers_of(self, group: SpreadGroup) -> Tiers:
        return self._tiers.get_or_build(tiers_key(group), lambda: tiers_for(group))

    def decide(self, pod: Pod, among: Mask | None = None) -> Placement | Failure:
        """Filters and scores every node for a pod that is not placed, and changes nothing.

        With `among`, only those nodes can be chosen.
        """
        cluster = self.cluster
        state = CycleState(pod, cluster, self.settings)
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
        if filtered.fits.any():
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
        if row is not None and _acceptable(state, filtered)[row]:
            decided_by = ["NominatedNode"]
        else:
            row, decided_by = select_node(
                state, cluster, filtered.fits, self._tiers_of(state.spread_group)
            )
        ranks, plan = state.free_ranks, state.volume_plan
        return Placement(
            node=nodes.name(row),
            decided_by=decided_by,
            siblings_per_zone=_members_per_zone(state.spread_group),
            rank=None if ranks is None else ranks.on(row),
            volumes=tuple(plan.on(row)) if plan else (),
            warnings=[
                *complaints,
                *warnings.about_placement(state, cluster, filtered, row, decided_by),
            ],
            filtered=filtered,
            avoided=_avoided(state, cluster, filtered),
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


def _acceptable(state: CycleState, filtered: FilterResult) -> Mask:
    """Breaking an anti-affinity term is a last resort, even on the pod's nominated node. So is
    a node that has just failed the workload."""
    nodes = filtered.fits
    last_resort = state.uses_all_terms and state.settings.weights.get("AntiAffinityTerms") != 0
    if last_resort and (strict := nodes & ~state.breaks_a_term).any():
        nodes = strict
    if state.avoided is not None and (sound := nodes & ~state.avoided).any():
        nodes = sound
    return nodes


def _diagnosis(state: CycleState, cluster: Cluster, filtered: FilterResult) -> str:
    def fits_without(other: Pod) -> bool:
        with cluster.supposing(gone=[other]):
            later = CycleState(state.pod, cluster, state.settings)
            return bool(run_predicates(later, cluster).fits.any())

    failed = dict.fromkeys(predicate for predicate, _ in filtered.failed_predicates)
    found = (p.diagnose(state, cluster, fits_without) for p in failed if p.diagnose)
    return " ".join(filter(None, found))
