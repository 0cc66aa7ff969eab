"""Refuses nodes by the pod's own required anti-affinity.

With `any`, as in Kubernetes, one broken term refuses a node. With `all` it takes one pod that
matches every term and shares every term's domain with the node.
"""

from collections.abc import Iterator

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def _repelled(subject: Subject) -> PodSet:
    selectors = tuple(term.pods for term in subject.template.anti_affinity)
    return PodSet(selectors, needs_all=subject.uses_all_terms, with_terminating=True)


def apart_from_repelled_pods(subject: Subject, cluster: Cluster) -> Refusals:
    terms = subject.template.anti_affinity
    if not terms:
        return
    if subject.uses_all_terms:
        topology = cluster.nodes.joint_topology(term.topology_key for term in terms)
        refused = topology.around(cluster.count(_repelled(subject))) > 0
    else:
        refused = subject.breaks_a_term
    yield Refusal("node(s) didn't match pod anti-affinity rules", refused, True)


def repelled_pods(subject: Subject, cluster: Cluster) -> Iterator[str]:
    return (pod.uid for pod in cluster.counts.members(_repelled(subject)))
