"""Refuses nodes by the required anti-affinity of running pods, whose terms count one by one."""

from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def not_repelled(subject: Subject, cluster: Cluster) -> Refusals:
    near = [
        cluster.nodes.topology(term.topology_key).around_rows(holders.values()) > 0
        for term, holders in cluster.repelling.selecting(subject.pod.cohort)
    ]
    if near:
        reason = "node(s) didn't satisfy existing pods anti-affinity rules"
        yield Refusal(reason, np.logical_or.reduce(near), True)


def repelling_pods(subject: Subject, cluster: Cluster) -> Iterator[str]:
    for _, holders in cluster.repelling.selecting(subject.pod.cohort):
        yield from holders
