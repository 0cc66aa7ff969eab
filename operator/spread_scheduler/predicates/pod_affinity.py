"""Refuses nodes that are not near the pods that the required affinity terms select."""

from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def _wanted(subject: Subject) -> PodSet:
    return PodSet(tuple(term.pods for term in subject.template.affinity), with_terminating=True)


def near_wanted_pods(subject: Subject, cluster: Cluster) -> Refusals:
    terms = subject.template.affinity
    if not terms:
        return
    wanted = cluster.count(_wanted(subject))
    topologies = [cluster.nodes.topology(term.topology_key) for term in terms]
    near = [topology.around(wanted) > 0 for topology in topologies]
    first_of_its_group = not np.any(near) and all(subject.selected_by(t.pods) for t in terms)
    if first_of_its_group:
        near = [topology.labelled for topology in topologies]
    yield Refusal("node(s) didn't match pod affinity rules", ~np.logical_and.reduce(near))


def wanted_pods(subject: Subject, cluster: Cluster) -> Iterator[str]:
    if subject.template.affinity:
        yield from (pod.uid for pod in cluster.counts.members(_wanted(subject)))
