"""Stops a pod with resource claims: bound without its devices allocated, it could not start."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusals, Unsupported


def no_devices(subject: Subject, cluster: Cluster) -> Refusals:
    if subject.template.claims_devices:
        raise Unsupported(
            "spread-scheduler does not allocate devices for spec.resourceClaims. "
            "Use the default scheduler for this pod: remove its schedulerName"
        )
    return iter(())
