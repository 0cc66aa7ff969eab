"""A decision with its workings: every node's reasons or scores."""

import numpy as np
from msgspec import Struct

from spread_scheduler.cache.arrays import Mask, Numbers, Rows
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.pod import Pod
from spread_scheduler.priorities.preferences import preference
from spread_scheduler.scheduling.algorithm import Algorithm, Placement
from spread_scheduler.scheduling.preemption import preempt_now
from spread_scheduler.scheduling.warnings import PodWarning


class NodeAccount(Struct, frozen=True):
    name: str
    fits: bool
    reasons: list[str]
    scores: dict[str, float]


class Explanation(Struct, frozen=True):
    pod: Pod
    chosen: str | None
    decided_by: list[str]
    message: str  # why the pod fits nowhere, or else empty
    waits: str  # why it would not be bound yet, though it fits
    warnings: list[PodWarning]
    nominated: str | None  # where preemption would make room
    victims: list[Pod]
    table: NodeTable  # which must stay as it is while the rest is read
    rows: Rows  # of every node, by name
    fits: Mask
    refused: dict[str, Mask]  # by reason
    scores: dict[str, Numbers]  # by priority; true only where the pod fits

    @property
    def nodes(self) -> list[NodeAccount]:
        """By name. This walks them all, which takes far longer than the decision."""
        scores = {priority: each.tolist() for priority, each in self.scores.items()}
        return [
            NodeAccount(
                self.table.name(row),
                fits := bool(self.fits[row]),
                [reason for reason, among in self.refused.items() if among[row]],
                {priority: each[row] for priority, each in scores.items()} if fits else {},
            )
            for row in self.rows.tolist()
        ]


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

    refused: dict[str, Mask] = {}
    for _, (reason, among, _) in filtered.failed_predicates if filtered else ():
        refused[reason] = among | refused.get(reason, False)
    if not filtered and not isinstance(decision, Placement):
        refused[decision.cause] = nodes.present.copy()
    rows = nodes.present.nonzero()[0]
    return Explanation(
        pod=pod,
        chosen=placement.node if placement else None,
        decided_by=placement.decided_by if placement else [],
        message=preemption.message if preemption else "",
        waits=placement.why_it_waits
        if placement and placement.awaits and not pod.node_name
        else "",
        warnings=decision.warnings,
        nominated=preemption.node or None if preemption else None,
        victims=preemption.victims if preemption else [],
        table=nodes,
        rows=rows[nodes.name_order[rows].argsort()],
        fits=filtered.fits if filtered else np.zeros_like(nodes.present),
        refused=refused,
        scores=scores,
    )


def _scores(pod: Pod, algorithm: Algorithm, fits: Mask) -> dict[str, Numbers]:
    state = CycleState(pod, algorithm.cluster, algorithm.settings, preference)
    return {
        priority.name: np.broadcast_to(
            priority.scores(state, algorithm.cluster, fits), fits.shape
        ).copy()
        for tier in algorithm.tiers(pod)
        for priority in tier
    }
