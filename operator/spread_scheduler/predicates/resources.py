"""Refuses nodes with too little left of a resource that the pod requests."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def shortage(resource: str) -> str:
    return "Too many pods" if resource == "pods" else f"Insufficient {resource}"


def enough_resources(subject: Subject, cluster: Cluster) -> Refusals:
    for resource, amount in subject.template.requests.items():
        short = (subject.free(resource) < amount) & cluster.nodes.present
        if short.any():
            too_small = (cluster.nodes.allocatable.read(resource) < amount) & (resource != "pods")
            yield Refusal(shortage(resource), short & too_small)
            yield Refusal(shortage(resource), short & ~too_small, True)
