"""Refuses cordoned nodes, unless the pod tolerates the cordon."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.model.api import Taint
from spread_scheduler.model.node import tolerated
from spread_scheduler.predicates.refusal import Refusal, Refusals

_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


def not_cordoned(subject: Subject, cluster: Cluster) -> Refusals:
    if not tolerated(_CORDON, subject.template.tolerations):
        yield Refusal("node(s) were unschedulable", cluster.nodes.cordoned)
