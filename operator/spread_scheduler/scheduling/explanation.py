"""A decision with its workings: every node's reasons or scores."""

import numpy as np
from msgspec import Struct

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.algorithm import Algorithm, Placement
from spread_scheduler.scheduling.preemption import preempt_now
from spread_scheduler.scheduling.warnings import PodWarning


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
    warnings: list[PodWarning]
    nominated: str | None  # where preemption would make room
    victims: list[Pod]
    nodes: list[NodeAccount]  # by name


def explain(pod: Pod, algorithm: Algorithm) -> Explanation:
    """A pod that is placed is judged as if it had yet to be."""
    placed = algorithm.cluster.placed.get(pod.uid)
    with algorithm.cluster.supposing(gone=[placed] if placed else []):
        return _explain(pod, algorithm)


def _explain(pod: Pod, algorithm: Algorithm) -> Explanation:
    decision = algorithm.decide(pod)
    nodes, filtered = algorithm.cluster.nodes, decision.filtered
    placement = decision if isinstance(decision, Placement) else None
    preemption = None if isinstance(decision, Placement) else preempt_now(pod, decision, algorithm)
    scores = _scores(pod, algorithm, placement.filtered.fits) if placement else {}

    def account(name: str) -> NodeAccount:
        row, zone = nodes.row_of[name], nodes.by_name[name].zone
        if filtered and filtered.fits[row]:
            return NodeAccount(name, zone, True, [], {p: each[row] for p, each in scores.items()})
        if filtered:
            return NodeAccount(name, zone, False, filtered.reasons_at(row), {})
        assert not isinstance(decision, Placement)
        return NodeAccount(name, zone, False, [decision.cause], {})

    return Explanation(
        pod=pod,
        chosen=placement.node if placement else None,
        decided_by=placement.decided_by if placement else [],
        message=preemption.message if preemption else "",
        warnings=decision.warnings,
        nominated=preemption.node or None if preemption else None,
        victims=preemption.victims if preemption else [],
        nodes=[account(name) for name in sorted(nodes.by_name)],
    )


def _scores(pod: Pod, algorithm: Algorithm, fits: Mask) -> dict[str, list[float]]:
    state = CycleState(pod, algorithm.cluster, algorithm.settings)
    return {
        priority.name: np.broadcast_to(
            priority.scores(state, algorithm.cluster, fits), fits.shape
        ).tolist()
        for tier in algorithm.tiers(pod)
        for priority in tier
    }
