"""What a pod's owner should hear about a decision, with the cure where there is one."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS
from spread_scheduler.predicates.anti_affinity import apart_from_repelled_pods, repelled_pods
from spread_scheduler.scheduling.verdict import Verdict, judge, listed

NO_ZONE = "(no zone)"
_OLD_PODS_TRIED = 8


class Notice(NamedTuple):
    reason: str  # of the Warning event
    note: str


def bad_annotations(subject: Subject) -> list[Notice]:
    return [Notice("InvalidAnnotation", complaint) for complaint in subject.complaints]


def about_placement(
    subject: Subject, cluster: Cluster, verdict: Verdict, row: int
) -> Iterator[Notice]:
    if subject.uses_all_terms and subject.breaks_a_term[row]:
        yield Notice(
            "AntiAffinityRelaxed",
            f"Placed on {cluster.nodes.name(row)}, which breaks some but not all of the pod's "
            "required anti-affinity terms; kube-scheduler would have refused it. To keep such a "
            f"pod Pending instead, annotate it with {ANTI_AFFINITY_TERMS}: any",
        )
    if note := _short_zones(subject, cluster, verdict, row):
        yield Notice("UnevenSpread", note)


def _short_zones(subject: Subject, cluster: Cluster, verdict: Verdict, row: int) -> str:
    by_zone, zones = subject.siblings_by_zone, cluster.nodes.zones
    if by_zone is None:
        return ""
    chosen = zones.domains[row]
    usable = cluster.nodes.open_zones(subject.template.node_affinity, subject.template.tolerations)
    short = usable & (by_zone < by_zone[chosen])
    if not short.any():
        return ""
    parts = [
        f"{zones.names[zone] or NO_ZONE} has {by_zone[zone]:.0f} and no node that fits: "
        + listed(verdict.reasons(zones.domains == zone))
        for zone in np.flatnonzero(short & ~zones.holding(verdict.fits))
    ]
    here = f"{zones.names[chosen] or NO_ZONE} now has {by_zone[chosen] + 1:.0f} replicas"
    return f"Zone {here}, while zone {'; zone '.join(sorted(parts))}." if parts else ""


def stuck_rollout(subject: Subject, cluster: Cluster, verdict: Verdict) -> str:
    """Says so if the pod's anti-affinity waits for an older revision that is not leaving."""
    pod = subject.pod
    if not pod.deployment or not any(
        predicate.refusals is apart_from_repelled_pods for predicate, _ in verdict.blamed
    ):
        return ""
    repelled = (cluster.placed[uid] for uid in repelled_pods(subject, cluster))
    old = [
        other
        for other in repelled
        if (other.namespace, other.deployment) == (pod.namespace, pod.deployment)
        and other.cohort.owner != pod.cohort.owner
    ]
    if any(other.terminating for other in old):
        return ""
    for other in islice(old, _OLD_PODS_TRIED):
        with cluster.supposing(gone=[other]):
            if judge(Subject(pod, cluster, subject.settings), cluster).fits.any():
                return (
                    "The rollout cannot go on until an old pod goes: this pod's required "
                    "anti-affinity also repels the old revision, which leaves it no node. Set the "
                    "Deployment's maxUnavailable to 1 or more, or add matchLabelKeys: "
                    "[pod-template-hash] to the term (which helps from the rollout after that)."
                )
    return ""
