"""A decision with its workings: every node's reasons or scores."""

import numpy as np
from msgspec import Struct

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.decision import Decider, Placement
from spread_scheduler.scheduling.notices import Notice
from spread_scheduler.scheduling.preemption import preempt_now


class NodeAccount(Struct, frozen=True):
    name: str
    zone: str
    fits: bool
    reasons: list[str]
    scores: dict[str, float]


class Explanation(Struct, frozen=True):
    pod: Pod
    chosen: str | None
    decided_by: list[str]
    message: str  # why the pod fits nowhere, or else empty
    notices: list[Notice]
    siblings_per_zone: dict[str, int]
    nominated: str | None  # where preemption would make room
    victims: list[Pod]
    nodes: list[NodeAccount]  # by name


def explain(pod: Pod, decider: Decider) -> Explanation:
    """A pod that is placed is judged as if it had yet to be."""
    placed = decider.cluster.placed.get(pod.uid)
    with decider.cluster.supposing(gone=[placed] if placed else []):
        return _explain(pod, decider)


def _explain(pod: Pod, decider: Decider) -> Explanation:
    decision = decider.decide(pod)
    nodes, verdict = decider.cluster.nodes, decision.verdict
    placement = decision if isinstance(decision, Placement) else None
    preemption = None if isinstance(decision, Placement) else preempt_now(pod, decision, decider)
    scores = _scores(pod, decider, placement.verdict.fits) if placement else {}

    def account(name: str) -> NodeAccount:
        row, zone = nodes.row_of[name], nodes.by_name[name].zone
        if verdict and verdict.fits[row]:
            return NodeAccount(name, zone, True, [], {p: each[row] for p, each in scores.items()})
        if verdict:
            return NodeAccount(name, zone, False, verdict.reasons_at(row), {})
        assert not isinstance(decision, Placement)
        return NodeAccount(name, zone, False, [decision.cause], {})

    return Explanation(
        pod=pod,
        chosen=placement.node if placement else None,
        decided_by=placement.decided_by if placement else [],
        message=preemption.message if preemption else "",
        notices=decision.notices,
        siblings_per_zone=placement.siblings_per_zone if placement else {},
        nominated=preemption.node or None if preemption else None,
        victims=preemption.victims if preemption else [],
        nodes=[account(name) for name in sorted(nodes.by_name)],
    )


def _scores(pod: Pod, decider: Decider, fits: Mask) -> dict[str, list[float]]:
    subject = Subject(pod, decider.cluster, decider.settings)
    return {
        priority.name: np.broadcast_to(
            priority.scores(subject, decider.cluster, fits), fits.shape
        ).tolist()
        for tier in decider.tiers
        for priority in tier
    }
