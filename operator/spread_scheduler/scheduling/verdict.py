"""Which nodes fit a pod, and why the others do not."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import takewhile

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.pod import Pod
from spread_scheduler.predicates import PREDICATES, RESOURCES, Predicate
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
    if rivals := neighbours_to_be(subject):
        answers = _with_rivals(answers, rivals, subject, cluster)
    return Verdict(answers, cluster.nodes.present)


def by_node(pods: Iterable[Pod]) -> dict[str, list[Pod]]:
    pods_on: dict[str, list[Pod]] = {}
    for pod in pods:
        pods_on.setdefault(pod.node_name, []).append(pod)
    return pods_on


def neighbours_to_be(subject: Subject) -> dict[str, list[Pod]]:
    """By node, the rivals that could matter for more than their resources."""
    template = subject.template
    cares = (
        subject.pod.mounts
        or template.host_ports
        or template.affinity
        or template.anti_affinity
        or template.hard_spread
    )
    return by_node(rival for rival in subject.rivals if cares or rival.template.anti_affinity)


def _with_rivals(
    answers: Answers, rivals: dict[str, list[Pod]], subject: Subject, cluster: Cluster
) -> Answers:
    """A node must also fit once the pods nominated to it, and to it alone, have arrived.

    `Subject.free` already allows for their resources. This asks the rules about neighbours.
    """
    nodes = cluster.nodes
    # That takes a pass for each node, so leave out those that an earlier rule has refused.
    earlier = dict(takewhile(lambda answer: not answer[0].depends_on, answers.items()))
    if not subject.template.host_ports:
        earlier[RESOURCES] = answers[RESOURCES]
    undecided = Verdict(earlier, nodes.present).fits
    neighbourly = [predicate for predicate in answers if predicate.depends_on]
    refused: dict[tuple[Predicate, str, bool], list[int]] = {}
    for name, added in rivals.items():
        if undecided[row := nodes.row_of[name]]:
            with cluster.supposing(added=added):
                later = Subject(subject.pod, cluster, subject.settings)
                for predicate in neighbourly:
                    for reason, mask, resolvable in predicate.refusals(later, cluster):
                        if mask[row]:
                            refused.setdefault((predicate, reason, resolvable), []).append(row)

    # Where a node is refused both with its rivals and without, the reason is the one with them.
    regardless = Verdict({p: answers[p] for p in answers if not p.depends_on}, nodes.present)
    awaited = nodes.mask_of(nodes.row_of[name] for name in rivals) & undecided
    others = ~nodes.mask_of(row for rows in refused.values() for row in rows)
    others &= regardless.fits | ~awaited
    answers = answers | {
        predicate: [r._replace(nodes=r.nodes & others) for r in answers[predicate]]
        for predicate in neighbourly
    }
    for (predicate, reason, resolvable), rows in refused.items():
        answers[predicate].append(Refusal(reason, nodes.mask_of(rows), resolvable))
    return answers


def listed(reasons: Mapping[str, int]) -> str:
    """Sorted as text, count included, which is how kube-scheduler sorts them."""
    return ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items()))


def unavailable(cluster: Cluster, why: str) -> str:
    return f"0/{len(cluster.nodes)} nodes are available: {why}."
