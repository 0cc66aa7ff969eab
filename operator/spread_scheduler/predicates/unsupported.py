"""Stops a pod that needs what this scheduler does not do, rather than bind it past a rule."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusals, Unsupported

_CURE = "Use the default scheduler for this pod: remove its schedulerName"


def supported(subject: Subject, cluster: Cluster) -> Refusals:
    if subject.template.claims_devices:
        raise Unsupported(
            f"spread-scheduler does not allocate devices for spec.resourceClaims. {_CURE}"
        )
    if subject.template.in_gang:
        raise Unsupported(
            "spread-scheduler does not schedule pods as a group (spec.schedulingGroup or "
            f"spec.workloadRef). {_CURE}"
        )
    return iter(())
