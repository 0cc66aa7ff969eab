"""One pod's decision. `run`, `explain` and `simulate` all decide here."""

from dataclasses import dataclass

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Change, Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.pod import DELETION_COST, ZONE_RANK, Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.storage import VolumeChoice
from spread_scheduler.predicates import RESOURCES
from spread_scheduler.predicates.refusal import Unplaceable, Unsupported
from spread_scheduler.predicates.volume_limits import attachable
from spread_scheduler.priorities import tiers_for
from spread_scheduler.scheduling import notices
from spread_scheduler.scheduling.notices import NO_ZONE, Notice
from spread_scheduler.scheduling.ranking import best
from spread_scheduler.scheduling.verdict import Verdict, judge, listed, unavailable


@dataclass(frozen=True)
class Placement:
    node: str
    decided_by: list[str]
    siblings_per_zone: dict[str, int]  # before this pod, in the zones that it could run in
    rank: int | None
    volumes: tuple[VolumeChoice, ...]
    notices: list[Notice]
    verdict: Verdict

    @property
    def annotations(self) -> dict[str, str]:
        """For the Binding, from which the API server copies them to the pod."""
        if self.rank is None:
            return {}
        return {ZONE_RANK: str(self.rank), DELETION_COST: str(-self.rank)}


@dataclass(frozen=True)
class Failure:
    message: str
    helped_by: Change
    notices: list[Notice]
    verdict: Verdict | None = None  # None if no node was worth looking at
    cause: str = ""  # and then why
    advice: str = ""
    unsupported: bool = False


class Decider:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster = cluster
        self.settings = settings
        self.tiers = tiers_for(settings)

    def decide(self, pod: Pod) -> Placement | Failure:
        """Judges a pod that is not placed against every node, and changes nothing."""
        cluster = self.cluster
        subject = Subject(pod, cluster, self.settings)
        complaints = notices.bad_annotations(subject)
        try:
            verdict = judge(subject, cluster)
        except Unsupported as error:
            return Failure(f"{error}.", Change.NONE, complaints, cause=str(error), unsupported=True)
        except Unplaceable as error:
            message = unavailable(cluster, str(error))
            return Failure(message, Change.STORAGE | Change.NODES, complaints, cause=str(error))
        if not cluster.nodes:
            return Failure("no nodes available to schedule pods", Change.NODES, complaints)
        if verdict.fits.any():
            return self._placement(subject, verdict, complaints)
        return Failure(
            message=unavailable(cluster, listed(verdict.reasons(cluster.nodes.present))),
            helped_by=_helped_by(pod, verdict),
            notices=complaints,
            verdict=verdict,
            advice=notices.stuck_rollout(subject, cluster, verdict),
        )

    def reserve(self, pod: Pod, placement: Placement) -> Change:
        return self.cluster.reserve(pod, placement.node, placement.rank, placement.volumes)

    def _placement(self, subject: Subject, verdict: Verdict, complaints: list[Notice]) -> Placement:
        cluster, nodes = self.cluster, self.cluster.nodes
        row = nodes.row_of.get(cluster.nominations.get(subject.pod.uid, ""))
        if row is not None and _acceptable(subject, verdict)[row]:
            decided_by = ["NominatedNode"]
        else:
            row, decided_by = best(subject, cluster, verdict.fits, self.tiers)
        ranks, plan = subject.free_ranks, subject.volume_plan
        return Placement(
            node=nodes.name(row),
            decided_by=decided_by,
            siblings_per_zone=self._siblings_per_zone(subject),
            rank=None if ranks is None else ranks[nodes.zones.domains[row]],
            volumes=tuple(plan.on(row)) if plan else (),
            notices=[*complaints, *notices.about_placement(subject, cluster, verdict, row)],
            verdict=verdict,
        )

    def _siblings_per_zone(self, subject: Subject) -> dict[str, int]:
        if subject.siblings_by_zone is None:
            return {}
        nodes, template = self.cluster.nodes, subject.template
        usable = nodes.open_zones(template.node_affinity, template.tolerations).tolist()
        by_zone = zip(nodes.zones.names, subject.siblings_by_zone.tolist(), usable, strict=True)
        return dict(sorted((name or NO_ZONE, int(n)) for name, n, open_ in by_zone if n or open_))


def _acceptable(subject: Subject, verdict: Verdict) -> Mask:
    """Breaking an anti-affinity term is a last resort, even on the pod's nominated node."""
    if subject.uses_all_terms and (strict := verdict.fits & ~subject.breaks_a_term).any():
        return strict
    return verdict.fits


def _helped_by(pod: Pod, verdict: Verdict) -> Change:
    changes = Change.NODES
    if any(predicate is RESOURCES or predicate.depends_on for predicate, _ in verdict.blamed):
        changes |= Change.DEPARTURE
    if pod.template.affinity or pod.template.hard_spread:
        changes |= Change.ARRIVAL
    if pod.mounts:
        changes |= Change.STORAGE
    if any(predicate.refusals is attachable for predicate, _ in verdict.blamed):
        changes |= Change.ARRIVAL  # of a pod that has the same volume attached
    return changes
