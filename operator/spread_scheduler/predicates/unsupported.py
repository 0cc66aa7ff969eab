"""Stops a pod that needs what this scheduler does not do, rather than bind it past a rule."""

from collections.abc import Iterator

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.device_classes import DeviceClasses
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, Unsupported
from spread_scheduler.model.template import Template

_ADVICE = "Use the default scheduler for this pod: remove its schedulerName"


def unsupported_field(template: Template) -> str:
    """Why no cluster could have this pod placed by us, or nothing."""
    if template.claims_devices:
        return "spread-scheduler does not allocate devices for spec.resourceClaims"
    if template.in_gang:
        return (
            "spread-scheduler does not schedule pods as a group (spec.schedulingGroup or "
            "spec.workloadRef)"
        )
    return ""


def device_requests(template: Template, classes: DeviceClasses) -> Iterator[tuple[str, str]]:
    """Each requested resource that a DeviceClass backs, with the reason that this is a problem."""
    for resource in template.extended_resources:
        if (name := classes.backing(resource)) is not None:
            what = f"{resource}, which the DeviceClass {name} backs"
            yield resource, f"spread-scheduler does not allocate devices for {what}"


def supported(state: CycleState, cluster: Cluster) -> Refusals:
    if reason := unsupported_field(state.template):
        raise Unsupported(f"{reason}. {_ADVICE}")
    return iter(())


def offered_without_dra(state: CycleState, cluster: Cluster) -> Refusals:
    """A node that lists the resource has it from a device plugin, and needs no allocation."""
    for resource, reason in device_requests(state.template, cluster.device_classes):
        listed = cluster.nodes.allocatable.read(resource) > 0
        if not listed.any():
            raise Unsupported(f"{reason}. {_ADVICE}")
        yield Refusal(
            f"node(s) could offer {resource} only from a DeviceClass, which takes the default "
            "scheduler",
            ~listed,
        )


SUPPORTED = Predicate("Supported", supported, wakes_on=ClusterEvent.NONE)
OFFERED_WITHOUT_DRA = Predicate(
    "DynamicResources",
    offered_without_dra,
    wakes_on=ClusterEvent.NODES,
    applies_to=lambda pod: pod.template.extended_resources,
)
