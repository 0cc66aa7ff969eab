"""Chooses the node where preempting does the least harm.

Arrays shortlist the nodes, and only those are tried one by one. The search is a generator that
pauses between nodes, so that the operator can serve its lease and probes meanwhile. The cluster
may change in a pause, so the winner is tried once more, with no pause before the result.
"""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.pod import Pod
from spread_scheduler.predicates import PREDICATES, RESOURCES
from spread_scheduler.predicates.refusal import Refusal, Unplaceable
from spread_scheduler.predicates.resources import shortage
from spread_scheduler.scheduling.decision import Decider, Failure
from spread_scheduler.scheduling.verdict import (
    Verdict,
    by_node,
    listed,
    neighbours_to_be,
    unavailable,
)
from spread_scheduler.scheduling.victims import Candidate, Trial

_UNHELPFUL = "Preemption is not helpful for scheduling"
_NO_VICTIMS = "No preemption victims found for incoming pod"


@dataclass(frozen=True)
class Preemption:
    message: str  # the whole of what FailedScheduling says
    node: str = ""  # the pod's nomination from now on
    victims: list[Pod] = field(default_factory=list)
    outdated: bool = False  # the cluster changed under the search, so the pod deserves another try


# None at each pause, and then the result.
Search = Iterator[Preemption | None]


def preempt(pod: Pod, failure: Failure, decider: Decider) -> Search:
    """To be started before the cluster changes from what the failure saw."""
    yield (yield from _search(pod, failure, decider))


def preempt_now(pod: Pod, failure: Failure, decider: Decider) -> Preemption:
    return next(filter(None, preempt(pod, failure, decider)))


def _search(pod: Pod, failure: Failure, decider: Decider) -> Generator[None, None, Preemption]:
    cluster, verdict = decider.cluster, failure.verdict

    def says(outcome: str = "") -> str:
        parts = failure.message, outcome and f"preemption: {outcome}", failure.advice
        return " ".join(filter(None, parts))

    if not decider.settings.preemption or failure.unsupported or not cluster.nodes:
        return Preemption(says())
    if not pod.template.may_preempt:
        return Preemption(says("not eligible due to preemptionPolicy=Never."))
    if verdict is None:
        return Preemption(says(unavailable(cluster, f"{len(cluster.nodes)} {_UNHELPFUL}")))
    if nominated := _awaited_node(pod, cluster, verdict):
        return Preemption(
            says("not eligible due to a terminating pod on the nominated node."), nominated
        )

    subject = Subject(pod, cluster, decider.settings)
    reasons: Counter[str] = Counter()
    try:
        candidates = yield from _candidates(subject, cluster, verdict, reasons)
        if not candidates:
            return Preemption(says(unavailable(cluster, listed(+reasons))))
        # Among equals, spare the pods that have run longest.
        candidates.sort(key=lambda candidate: candidate.started, reverse=True)
        chosen = min(candidates, key=lambda candidate: candidate.harm)
        if _confirmed(chosen, Subject(pod, cluster, decider.settings), cluster):
            return Preemption(says(), chosen.node, chosen.victims)
    except Unplaceable:  # a claim went during a pause
        pass
    return Preemption(says(), cluster.nominations.get(pod.uid, ""), outdated=True)


def _awaited_node(pod: Pod, cluster: Cluster, verdict: Verdict) -> str:
    """The nominated node, while victims are still leaving it and that can still help."""
    name = cluster.nominations.get(pod.uid, "")
    if name not in cluster.nodes.by_name or not verdict.resolvable[cluster.nodes.row_of[name]]:
        return ""
    leaving = any(
        other.priority < pod.priority
        and (other.uid in cluster.victims or (other.terminating and other.preempted))
        for other in cluster.pods_on(name)
    )
    return name if leaving else ""


def _entangled(subject: Subject, cluster: Cluster) -> set[str]:
    return {
        uid
        for predicate in PREDICATES
        if predicate.depends_on
        for uid in predicate.depends_on(subject, cluster)
        if cluster.placed[uid].priority < subject.pod.priority
    }


def _candidates(
    subject: Subject, cluster: Cluster, verdict: Verdict, reasons: Counter[str]
) -> Generator[None, None, list[Candidate]]:
    nodes, priority = cluster.nodes, subject.pod.priority
    hopeful = verdict.resolvable & (cluster.load.below(priority, "pods") > 0)
    resolvable = int(np.count_nonzero(verdict.resolvable))
    reasons[_UNHELPFUL] = len(nodes) - resolvable
    reasons[_NO_VICTIMS] = resolvable - int(np.count_nonzero(hopeful))
    if not hopeful.any():
        return []

    # Free one priority after another, noting for each node how many it takes to make room.
    requests = subject.template.requests
    lacking = {resource: amount - subject.free(resource) for resource, amount in requests.items()}
    levels_needed = np.zeros(nodes.size, np.intp)
    for level in cluster.load.priorities_below(priority):
        levels_needed += np.logical_or.reduce([lack > 0 for lack in lacking.values()])
        for resource, lack in lacking.items():
            lack -= cluster.load.at(level, resource)
    still_short = [Refusal(shortage(resource), lack > 0) for resource, lack in lacking.items()]
    emptied = Verdict(verdict.answers | {RESOURCES: still_short}, hopeful)

    entangled = _entangled(subject, cluster)
    rivals = by_node(subject.rivals)
    ask_all = nodes.mask_of(nodes.row_of[cluster.placed[uid].node_name] for uid in entangled)
    awaited = nodes.mask_of(nodes.row_of[name] for name in neighbours_to_be(subject))
    ask_all |= awaited & Verdict({RESOURCES: still_short}, hopeful).fits
    shortlist = np.flatnonzero(emptied.fits | (hopeful & ask_all))
    reasons.update(emptied.reasons(~ask_all))
    shortlist = shortlist[np.lexsort((nodes.name_order[shortlist], levels_needed[shortlist]))]

    trial = Trial(subject.pod, cluster, subject.settings, entangled)
    enough = max(100, resolvable // 10)
    candidates: list[Candidate] = []
    harmless = False
    as_listed = nodes.by_row.copy()  # a row can change hands during a pause
    for row in shortlist.tolist():
        node = as_listed[row]
        if node is None or node.name not in nodes.by_name:
            continue
        awaiting = [r for r in rivals.get(node.name, ()) if r.uid not in cluster.placed]
        result = trial.on(node.name, awaiting, ask_all[row])
        if not isinstance(result, Candidate):
            reasons.update(result)
        elif result.victims:
            candidates.append(result)
            harmless = harmless or not result.broken_budgets
            if harmless and len(candidates) >= enough:
                break
        yield
    return candidates


def _confirmed(chosen: Candidate, subject: Subject, cluster: Cluster) -> bool:
    if chosen.node not in cluster.nodes.by_name:
        return False
    trial = Trial(subject.pod, cluster, subject.settings, _entangled(subject, cluster))
    again = trial.on(chosen.node, by_node(subject.rivals).get(chosen.node, []), ask_all=True)
    uids = [victim.uid for victim in chosen.victims]
    return isinstance(again, Candidate) and uids == [victim.uid for victim in again.victims]


def outranked(pod: Pod, node_name: str, cluster: Cluster) -> list[str]:
    """The pods whose nomination to the node lapses because this one has been nominated to it."""
    return [
        uid
        for uid, nominated in cluster.nominations.items()
        if nominated == node_name and cluster.pending[uid].priority < pod.priority
    ]
