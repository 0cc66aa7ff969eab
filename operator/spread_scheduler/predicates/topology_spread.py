"""Refuses nodes where the pod would exceed the skew of a DoNotSchedule constraint."""

from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.arrays import Numbers, Rows
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.topology import Topology
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals

_REASON = "node(s) didn't match pod topology spread constraints"


def within_skew(state: CycleState, cluster: Cluster) -> Refusals:
    constraints = state.template.hard_spread
    keyed = state.keyed_for(constraints)
    undecided = cluster.nodes.present
    unlabelled, too_many = np.zeros((2, cluster.nodes.size), np.bool_)
    for constraint in constraints:
        topology = cluster.nodes.topology(constraint.topology_key)
        counted, by_domain = state.spread(constraint, keyed)
        eligible = np.flatnonzero(topology.holding(counted))
        if len(eligible) < constraint.min_domains:
            eligible = eligible[:0]  # and then the minimum is taken to be 0
        fewest = by_domain[eligible].min() if len(eligible) else 0
        skew = (by_domain + state.selected_by(constraint.pods) - fewest).take(topology.domains)
        if cluster.nominated and constraint.pods.labels:
            arriving = cluster.nominated.count(PodSet((constraint.pods,)), state.pod) * counted
            skew += _added_skew(arriving, topology, by_domain, eligible)
        skewed = (skew > constraint.max_skew) & topology.labelled
        unlabelled |= undecided & ~topology.labelled
        too_many |= undecided & skewed
        undecided = undecided & topology.labelled & ~skewed
    yield Refusal(f"{_REASON} (missing required label)", unlabelled)
    yield Refusal(_REASON, too_many, True)


def _added_skew(
    arriving: Numbers, topology: Topology, by_domain: Numbers, eligible: Rows
) -> Numbers:
    """What the pods nominated to each node add to its skew. In the emptiest domain they raise the
    minimum as well, until it meets the next emptiest."""
    if not len(eligible):
        return arriving
    emptiest = eligible[by_domain[eligible].argmin()]
    gap = by_domain[eligible[eligible != emptiest]].min(initial=np.inf) - by_domain[emptiest]
    return np.where(topology.domains == emptiest, np.maximum(arriving - gap, 0), arriving)


def counted_pods(state: CycleState, cluster: Cluster) -> Iterator[str]:
    selectors = tuple(constraint.pods for constraint in state.template.hard_spread)
    return (pod.uid for pod in cluster.counts.members(PodSet(selectors, len(selectors) == 1)))


WITHIN_SKEW = Predicate(
    "PodTopologySpread",
    within_skew,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE | ClusterEvent.ARRIVAL,
    applies_to=lambda pod: pod.template.hard_spread,
    depends_on=counted_pods,
)
