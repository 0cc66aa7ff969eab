"""Refuses nodes where the pod would exceed the skew of a DoNotSchedule constraint."""

from collections.abc import Iterator

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals

_REASON = "node(s) didn't match pod topology spread constraints"


def within_skew(state: CycleState, cluster: Cluster) -> Refusals:
    constraints = state.template.hard_spread
    keyed = state.keyed_for(constraints)
    undecided = cluster.nodes.present
    for constraint in constraints:
        topology = cluster.nodes.topology(constraint.topology_key)
        counted, by_domain = state.spread(constraint, keyed)
        eligible = by_domain[topology.holding(counted)]
        fewest = eligible.min() if len(eligible) >= max(constraint.min_domains, 1) else 0
        skew = by_domain + state.selected_by(constraint.pods) - fewest
        skewed = (skew > constraint.max_skew).take(topology.domains) & topology.labelled
        yield Refusal(f"{_REASON} (missing required label)", undecided & ~topology.labelled)
        yield Refusal(_REASON, undecided & skewed, True)
        undecided = undecided & topology.labelled & ~skewed


def counted_pods(state: CycleState, cluster: Cluster) -> Iterator[str]:
    for constraint in state.template.hard_spread:
        yield from (pod.uid for pod in cluster.counts.members(PodSet((constraint.pods,))))


WITHIN_SKEW = Predicate(
    "PodTopologySpread",
    within_skew,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE | ClusterEvent.ARRIVAL,
    applies_to=lambda pod: pod.template.hard_spread,
    depends_on=counted_pods,
)
