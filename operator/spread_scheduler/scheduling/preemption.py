"""Chooses the node where preempting does the least harm.

Arrays shortlist the nodes, and only those are tried one by one. The search is a generator that
pauses between nodes, so that other pods, the lease and the probes get their turns. The cluster
may change in a pause, so the winner is tried once more, with no pause before the result.
"""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.arrays import Amounts, Mask, Numbers, Rows
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Refusal, Unplaceable
from spread_scheduler.model.pod import Pod
from spread_scheduler.predicates.resources import shortage
from spread_scheduler.priorities.preferences import preference
from spread_scheduler.scheduling.algorithm import Algorithm, Failure
from spread_scheduler.scheduling.filtering import (
    FilterResult,
    listed,
    nominated_neighbours,
    predicates_for,
    unavailable,
)
from spread_scheduler.scheduling.victims import Candidate, VictimSelector
from spread_scheduler.spread.replay import Replay

_UNHELPFUL = "Preemption is not helpful for scheduling"
_NO_VICTIMS = "No preemption victims found for incoming pod"
# Where only requests stand in the way, a pause costs half as much as trying a node.
_PODS_BETWEEN_PAUSES = 50


@dataclass(frozen=True)
class Preemption:
    message: str  # the whole of what FailedScheduling says
    node: str = ""  # the pod's nomination from now on
    victims: list[Pod] = field(default_factory=list)
    outdated: bool = False  # the cluster changed under the search, so the pod deserves another try


# None at each pause, and then the result.
Search = Iterator[Preemption | None]


def preempt(pod: Pod, failure: Failure, algorithm: Algorithm) -> Search:
    """To be started before the cluster changes from what the failure saw."""
    yield (yield from _search(pod, failure, algorithm))


def preempt_now(pod: Pod, failure: Failure, algorithm: Algorithm) -> Preemption:
    return next(filter(None, preempt(pod, failure, algorithm)))


def _message(failure: Failure, outcome: str = "") -> str:
    parts = failure.message, outcome and f"preemption: {outcome}", failure.advice
    return " ".join(filter(None, parts))


def without_search(pod: Pod, failure: Failure, algorithm: Algorithm) -> Preemption | None:
    """The result, if it can be given without a look at any node's pods."""
    cluster, filtered = algorithm.cluster, failure.filtered
    says = partial(_message, failure)
    if not algorithm.settings.preemption or failure.unsupported or not cluster.nodes:
        return Preemption(says())
    if not pod.template.may_preempt:
        return Preemption(says("not eligible due to preemptionPolicy=Never."))
    if filtered is None:
        return Preemption(says(unavailable(cluster, f"{len(cluster.nodes)} {_UNHELPFUL}")))
    if nominated := _awaited_node(pod, cluster, filtered):
        return Preemption(
            says("not eligible due to a terminating pod on the nominated node."), nominated
        )
    helpable, reasons = _helpable(pod, cluster, filtered)
    return None if helpable.any() else Preemption(says(unavailable(cluster, listed(+reasons))))


def _search(pod: Pod, failure: Failure, algorithm: Algorithm) -> Generator[None, None, Preemption]:
    if result := without_search(pod, failure, algorithm):
        return result
    cluster, filtered = algorithm.cluster, failure.filtered
    assert filtered is not None
    says = partial(_message, failure)
    state = CycleState(pod, cluster, algorithm.settings)
    reasons: Counter[str] = Counter()
    try:
        candidates = yield from _candidates(state, cluster, filtered, reasons)
        if not candidates:
            return Preemption(says(unavailable(cluster, listed(+reasons))))
        # Among equals, go where the pod would go; and then spare the pods that have run longest.
        candidates.sort(key=lambda candidate: candidate.started, reverse=True)
        least = min(candidate.harm for candidate in candidates)
        equals = [c for c in candidates if c.harm == least and c.node in cluster.nodes.by_name]
        state = CycleState(pod, cluster, algorithm.settings)
        rows = np.array([cluster.nodes.row_of[each.node] for each in equals], np.intp)
        places = np.lexsort([np.arange(len(rows)), *reversed(placement_order(state, rows))])
        if equals and _confirmed(chosen := equals[places[0]], state, cluster):
            return Preemption(says(), chosen.node, chosen.victims)
    except Unplaceable:  # a claim went during a pause
        pass
    return Preemption(says(), cluster.nominations.get(pod.uid, ""), outdated=True)


def placement_order(state: CycleState, rows: Rows) -> list[Numbers]:
    """Figures for these nodes by the pod's wishes and levels, the lowest first. Replicas preempt
    in a burst, so those that are nominated count as placed."""
    group = state.spread_group
    coming = group.cluster.nominated.count(group.members, state.pod) if group.members else 0
    return Replay(state.wishes, preference(state), beforehand=coming).figures(rows)


def _helpable(pod: Pod, cluster: Cluster, filtered: FilterResult) -> tuple[Mask, Counter[str]]:
    """The nodes where removing a pod of lower priority might help, and why not on the others."""
    has_lower_pods = cluster.requested.below(pod.priority, "pods") > 0
    reasons: Counter[str] = Counter()
    reasons[_UNHELPFUL] = len(cluster.nodes) - int(np.count_nonzero(filtered.resolvable))
    reasons[_NO_VICTIMS] = int(np.count_nonzero(filtered.resolvable & ~has_lower_pods))
    return filtered.resolvable & has_lower_pods, reasons


def _awaited_node(pod: Pod, cluster: Cluster, filtered: FilterResult) -> str:
    """The nominated node, while victims are still leaving it and that can still help."""
    name = cluster.nominations.get(pod.uid, "")
    if name not in cluster.nodes.by_name or not filtered.resolvable[cluster.nodes.row_of[name]]:
        return ""
    leaving = any(
        other.priority < pod.priority
        and (other.uid in cluster.victims or (other.terminating and other.preempted))
        for other in cluster.pods_on(name)
    )
    return name if leaving else ""


def _depended_on(state: CycleState, cluster: Cluster) -> set[str]:
    """The pods of lower priority that stand in the way by more than their requests."""
    return {
        uid
        for predicate in predicates_for(state.pod)
        if predicate.depends_on
        for uid in predicate.depends_on(state, cluster)
        if cluster.placed[uid].priority < state.pod.priority
    }


def _free_lower_priorities(state: CycleState, cluster: Cluster) -> tuple[list[Refusal], Amounts]:
    """The shortages that remain with every pod of lower priority gone; and for each node, how
    many priorities must go, from the lowest up, before the pod's requests fit."""
    requests = state.template.requests
    lacking = {resource: amount - state.free(resource) for resource, amount in requests.items()}
    priorities_needed = np.zeros(cluster.nodes.size, np.int64)
    for priority in cluster.requested.priorities_below(state.pod.priority):
        priorities_needed += np.logical_or.reduce([lack > 0 for lack in lacking.values()])
        for resource, lack in lacking.items():
            lack -= cluster.requested.at(priority, resource)
    shortages = [Refusal(shortage(resource), lack > 0) for resource, lack in lacking.items()]
    return shortages, priorities_needed


class _Shortlist(NamedTuple):
    # Each node, the most promising first, and whether more than requests stand in the way there.
    nodes: Iterator[tuple[str, bool]]
    reasons: Counter[str]  # why each of the other nodes cannot be helped


def _shortlist(
    state: CycleState, cluster: Cluster, filtered: FilterResult, depended_on: set[str]
) -> _Shortlist:
    nodes = cluster.nodes
    helpable, reasons = _helpable(state.pod, cluster, filtered)

    # On most nodes, removing pods changes what is free and nothing else, so arrays can answer.
    shortages, priorities_needed = _free_lower_priorities(state, cluster)
    about_requests = {p: shortages for p in filtered.answers if p.counts_requests}
    emptied = FilterResult(filtered.answers | about_requests, helpable)

    # On the rest, every predicate has to be asked again: where a pod that one depends on could
    # go, and where the requests would fit and a nominated pod is expected.
    hosts = nodes.mask_of(nodes.row_of[cluster.placed[uid].node_name] for uid in depended_on)
    expecting = nodes.mask_of(nodes.row_of[name] for name in nominated_neighbours(state, cluster))
    requests_fit = FilterResult(about_requests, helpable).fits
    ask_again = helpable & (hosts | (expecting & requests_fit))

    reasons.update(emptied.reasons(among=~ask_again))
    rows = np.flatnonzero(emptied.fits | ask_again)
    suited = reversed(placement_order(state, rows))
    rows = rows[np.lexsort((nodes.name_order[rows], *suited, priorities_needed[rows]))]
    by_row = nodes.by_row.copy()  # a row may go to another node during a pause
    listing = ((node.name, bool(ask_again[row])) for row in rows if (node := by_row[row]))
    return _Shortlist(listing, reasons)


def _candidates(
    state: CycleState, cluster: Cluster, filtered: FilterResult, reasons: Counter[str]
) -> Generator[None, None, list[Candidate]]:
    """Tries the shortlisted nodes one by one, and adds to `reasons` why others are no help."""
    depended_on = _depended_on(state, cluster)
    shortlist = _shortlist(state, cluster, filtered, depended_on)
    reasons.update(shortlist.reasons)
    selector = VictimSelector(state.pod, cluster, state.settings, depended_on)
    enough = max(100, int(np.count_nonzero(filtered.resolvable)) // 10)
    candidates: list[Candidate] = []
    one_breaks_no_budget = False
    pods_until_pause = 0  # the shortlist has used up the first turn
    for name, ask_all in shortlist.nodes:
        if name not in cluster.nodes.by_name:  # it was deleted during a pause
            continue
        result = selector.select_victims(name, ask_all)
        if not isinstance(result, Candidate):
            reasons.update(result)
        elif result.victims:
            candidates.append(result)
            one_breaks_no_budget = one_breaks_no_budget or not result.broken_budgets
            if one_breaks_no_budget and len(candidates) >= enough:
                break
        pods_until_pause -= len(cluster.pods_on(name))
        if ask_all or pods_until_pause <= 0:
            pods_until_pause = _PODS_BETWEEN_PAUSES
            yield
    return candidates


def _confirmed(chosen: Candidate, state: CycleState, cluster: Cluster) -> bool:
    """Whether the node has the same victims in the cluster as it is now."""
    if chosen.node not in cluster.nodes.by_name:
        return False
    selector = VictimSelector(state.pod, cluster, state.settings, _depended_on(state, cluster))
    again = selector.select_victims(chosen.node, ask_all=True)
    uids = [victim.uid for victim in chosen.victims]
    return isinstance(again, Candidate) and uids == [victim.uid for victim in again.victims]


def outranked(pod: Pod, node_name: str, cluster: Cluster) -> list[str]:
    """The pods whose nomination to the node lapses because this one has been nominated to it."""
    return [
        uid
        for uid, nominated in cluster.nominations.items()
        if nominated == node_name and cluster.pending[uid].priority < pod.priority
    ]
