"""Refuses nodes where the pod would exceed the skew of a DoNotSchedule constraint."""

from collections.abc import Iterator

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals

_REASON = "node(s) didn't match pod topology spread constraints"


def within_skew(subject: Subject, cluster: Cluster) -> Refusals:
    constraints = subject.template.hard_spread
    if not constraints:
        return
    keyed = subject.keyed_for(constraints)
    undecided = cluster.nodes.present
    for constraint in constraints:
        topology = cluster.nodes.topology(constraint.topology_key)
        counted, by_domain = subject.spread(constraint, keyed)
        eligible = by_domain[topology.holding(counted)]
        fewest = eligible.min() if len(eligible) >= max(constraint.min_domains, 1) else 0
        skew = by_domain + subject.selected_by(constraint.pods) - fewest
        skewed = (skew > constraint.max_skew).take(topology.domains) & topology.labelled
        yield Refusal(f"{_REASON} (missing required label)", undecided & ~topology.labelled)
        yield Refusal(_REASON, undecided & skewed, True)
        undecided = undecided & topology.labelled & ~skewed


def counted_pods(subject: Subject, cluster: Cluster) -> Iterator[str]:
    for constraint in subject.template.hard_spread:
        yield from (pod.uid for pod in cluster.counts.members(PodSet((constraint.pods,))))
