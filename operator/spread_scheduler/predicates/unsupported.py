"""Stops a pod that needs what this scheduler does not do, rather than bind it past a rule."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusals, Unsupported

_ADVICE = "Use the default scheduler for this pod: remove its schedulerName"


def supported(state: CycleState, cluster: Cluster) -> Refusals:
    if state.template.claims_devices:
        raise Unsupported(
            f"spread-scheduler does not allocate devices for spec.resourceClaims. {_ADVICE}"
        )
    if state.template.in_gang:
        raise Unsupported(
            "spread-scheduler does not schedule pods as a group (spec.schedulingGroup or "
            f"spec.workloadRef). {_ADVICE}"
        )
    return iter(())


SUPPORTED = Predicate("Supported", supported, wakes_on=ClusterEvent.NONE)
