"""What we write into a pod's spec for the autoscaler, which reads nothing else.

An annotation marks each hint as ours. A hint is none of the pod's wishes, and never refuses a node.
"""

from msgspec.structs import replace

from spread_scheduler.model import api
from spread_scheduler.model.node import ZONE_LABEL

ADDED_CONSTRAINT = "spread-scheduler/added-constraint"  # its whenUnsatisfiable


def as_written(pod: api.Pod) -> api.PodSpec:
    """Its spec without our hints."""
    spec, added = pod.spec, pod.metadata.annotations.added_constraint
    if not added:
        return spec
    others = tuple(
        each
        for each in spec.topology_spread_constraints
        if (each.topology_key, each.when_unsatisfiable) != (ZONE_LABEL, added)
    )
    return replace(spec, topology_spread_constraints=others)
