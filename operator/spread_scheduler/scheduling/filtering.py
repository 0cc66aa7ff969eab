"""Which nodes fit a pod, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile

import numpy as np
from propcache.api import cached_property

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Unplaceable
from spread_scheduler.model.pod import Pod
from spread_scheduler.predicates import PREDICATES

Answers = dict[Predicate, list[Refusal]]  # in the order of PREDICATES


class FilterResult:
    def __init__(self, answers: Answers, nodes: Mask) -> None:
        self.answers = answers
        self._nodes = nodes
        refused = ~nodes
        for refusals in answers.values():
            for refusal in refusals:
                refused |= refusal.nodes
        self.fits: Mask = ~refused

    @cached_property
    def failed_predicates(self) -> list[tuple[Predicate, Refusal]]:
        """As in kube-scheduler, a node reports only the first predicate that refused it."""
        failed = []
        unrefused = self._nodes
        for predicate, refusals in self.answers.items():
            asked = unrefused
            for refusal in refusals:
                if (nodes := refusal.nodes & asked).any():
                    failed.append((predicate, refusal._replace(nodes=nodes)))
                    unrefused = unrefused & ~nodes
        return failed

    @property
    def wakes_on(self) -> ClusterEvent:
        """The events that could turn a refusal, or bring a node that has yet to be asked."""
        events = ClusterEvent.NODES
        for predicate, refusals in self.answers.items():
            if any((refusal.nodes & self._nodes).any() for refusal in refusals):
                events |= predicate.wakes_on
        return events

    def reasons(self, among: Mask) -> Counter[str]:
        nodes_by_reason: dict[str, Mask] = {}
        for _, (reason, nodes, _) in self.failed_predicates:
            nodes_by_reason[reason] = nodes_by_reason.get(reason, False) | (nodes & among)
        return +Counter({r: int(np.count_nonzero(nodes)) for r, nodes in nodes_by_reason.items()})

    @cached_property
    def resolvable(self) -> Mask:
        """The refused nodes where removing pods might help."""
        nodes = self._nodes & ~self.fits
        for _, refusal in self.failed_predicates:
            if not refusal.resolvable:
                nodes &= ~refusal.nodes
        return nodes


def predicates_for(pod: Pod) -> list[Predicate]:
    return [predicate for predicate in PREDICATES if predicate.applies_to(pod)]


def run_predicates(state: CycleState, cluster: Cluster) -> FilterResult:
    """Raises Unplaceable for a pod that no node is worth looking at."""
    cluster.begin_decision()
    answers = _ask(predicates_for(state.pod), state, cluster)
    if neighbours := nominated_neighbours(state, cluster):
        answers = _with_nominated_pods(answers, neighbours, state, cluster)
    return FilterResult(answers, cluster.nodes.present)


def _ask(predicates: Iterable[Predicate], state: CycleState, cluster: Cluster) -> Answers:
    answers: Answers = {}
    for predicate in predicates:
        try:
            answers[predicate] = list(predicate.refusals(state, cluster))
        except Unplaceable as error:
            error.wakes_on = predicate.wakes_on
            raise
    return answers


def nominated_neighbours(state: CycleState, cluster: Cluster) -> dict[str, list[Pod]]:
    """By node, the nominated pods that a predicate minds and has not allowed for."""
    if not cluster.nominated:
        return {}
    minded = (
        p.minds_nominated(state, cluster) for p in predicates_for(state.pod) if p.minds_nominated
    )
    names = dict.fromkeys(other.node_name for pods in minded for other in pods)
    return {name: cluster.nominated.on(name, state.pod) for name in names}


def _with_nominated_pods(
    answers: Answers, neighbours: dict[str, list[Pod]], state: CycleState, cluster: Cluster
) -> Answers:
    """A node must fit both as it is, and once the pods nominated to it alone have arrived.

    A node that is refused with them reports that refusal, as in kube-scheduler. Their requests
    are allowed for already, by `CycleState.free`.
    """
    nodes = cluster.nodes
    about_neighbours = [predicate for predicate in answers if predicate.depends_on]
    # Each node takes a pass of its own, so skip those that an earlier predicate has refused.
    earlier = dict(takewhile(lambda answer: not answer[0].depends_on, answers.items()))
    worth_asking = FilterResult(earlier, nodes.present).fits

    refused_rows: list[int] = []
    rows_by_refusal: defaultdict[tuple[Predicate, str, bool], list[int]] = defaultdict(list)
    for node_name, pods in neighbours.items():
        row = nodes.row_of[node_name]
        if not worth_asking[row]:
            continue
        with cluster.supposing(added=pods):
            later = CycleState(state.pod, cluster, state.settings)
            with_them = answers | _ask(about_neighbours, later, cluster)
        for predicate, refusals in with_them.items():
            for reason, refused, resolvable in refusals:
                if refused[row]:
                    refused_rows.append(row)
                    rows_by_refusal[predicate, reason, resolvable].append(row)

    # Those nodes take their refusals from that pass, and every other node keeps its own.
    others = ~nodes.mask_of(refused_rows)
    merged = {
        predicate: [refusal._replace(nodes=refusal.nodes & others) for refusal in refusals]
        for predicate, refusals in answers.items()
    }
    for (predicate, reason, resolvable), rows in rows_by_refusal.items():
        merged[predicate].append(Refusal(reason, nodes.mask_of(rows), resolvable))
    return merged


def listed(reasons: Mapping[str, int]) -> str:
    """Sorted as text, count included, which is how kube-scheduler sorts them."""
    return ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items()))


def unavailable(cluster: Cluster, why: str) -> str:
    return f"0/{len(cluster.nodes)} nodes are available: {why}."
