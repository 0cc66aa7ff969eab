"""Which nodes fit a pod, and why the others do not."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates import PREDICATES, Predicate
from spread_scheduler.predicates.refusal import Refusal

Answers = dict[Predicate, list[Refusal]]  # in the order of PREDICATES


class Verdict:
    def __init__(self, answers: Answers, nodes: Mask) -> None:
        self.answers = answers
        self._nodes = nodes
        refused = ~nodes
        for refusals in answers.values():
            for refusal in refusals:
                refused |= refusal.nodes
        self.fits: Mask = ~refused

    @cached_property
    def blamed(self) -> list[tuple[Predicate, Refusal]]:
        """As in kube-scheduler, a node reports only the first predicate that refused it."""
        blamed = []
        undecided = self._nodes
        for predicate, refusals in self.answers.items():
            first = [refusal._replace(nodes=refusal.nodes & undecided) for refusal in refusals]
            for refusal in first:
                if refusal.nodes.any():
                    blamed.append((predicate, refusal))
                    undecided = undecided & ~refusal.nodes
        return blamed

    def reasons(self, among: Mask) -> Counter[str]:
        nodes_by_reason: dict[str, Mask] = {}
        for _, (reason, nodes, _) in self.blamed:
            nodes_by_reason[reason] = nodes_by_reason.get(reason, False) | (nodes & among)
        return +Counter({r: int(np.count_nonzero(nodes)) for r, nodes in nodes_by_reason.items()})

    def reasons_at(self, row: int) -> list[str]:
        return list(dict.fromkeys(r.reason for _, r in self.blamed if r.nodes[row]))

    @cached_property
    def resolvable(self) -> Mask:
        """The refused nodes where removing pods might help."""
        nodes = self._nodes & ~self.fits
        for _, refusal in self.blamed:
            if not refusal.resolvable:
                nodes &= ~refusal.nodes
        return nodes


def ask(subject: Subject, cluster: Cluster) -> Answers:
    return {predicate: list(predicate.refusals(subject, cluster)) for predicate in PREDICATES}


def judge(subject: Subject, cluster: Cluster) -> Verdict:
    """Raises Unplaceable for a pod that no node is worth looking at."""
    answers = ask(subject, cluster)
    for predicate, refusal in _with_rivals(subject, cluster):
        answers[predicate].append(refusal)
    return Verdict(answers, cluster.nodes.present)


def _with_rivals(subject: Subject, cluster: Cluster) -> Iterator[tuple[Predicate, Refusal]]:
    """A node must also fit once the pods nominated to it have arrived.

    `Subject.free` already allows for their resources. This asks the rules about neighbours.
    """
    template = subject.template
    cares = (
        subject.pod.mounts or template.host_ports or template.anti_affinity or template.hard_spread
    )
    rivals = [rival for rival in subject.rivals if cares or rival.template.anti_affinity]
    if not rivals:
        return
    awaited = cluster.nodes.mask_of(cluster.nodes.row_of[rival.node_name] for rival in rivals)
    with cluster.supposing(added=rivals):
        later = Subject(subject.pod, cluster, subject.settings)
        for predicate in PREDICATES:
            if predicate.depends_on:
                for refusal in predicate.refusals(later, cluster):
                    yield predicate, refusal._replace(nodes=refusal.nodes & awaited)


def listed(reasons: Mapping[str, int]) -> str:
    """Sorted as text, count included, which is how kube-scheduler sorts them."""
    return ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items()))


def unavailable(cluster: Cluster, why: str) -> str:
    return f"0/{len(cluster.nodes)} nodes are available: {why}."
