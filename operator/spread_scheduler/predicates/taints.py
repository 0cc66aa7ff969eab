"""Refuses nodes with a NoSchedule or NoExecute taint that the pod does not tolerate."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def taints_tolerated(subject: Subject, cluster: Cluster) -> Refusals:
    tainted = cluster.nodes.tainted(subject.template.tolerations)
    yield Refusal("node(s) had untolerated taint(s)", tainted)
