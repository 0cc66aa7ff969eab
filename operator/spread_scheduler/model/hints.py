"""What we write into a pod's spec for the autoscaler, which reads nothing else.

An annotation marks each hint as ours. A hint is none of the pod's wishes, and never refuses a node.
"""

from msgspec.structs import replace

from spread_scheduler.model import api
from spread_scheduler.model.gate import without_added_preference
from spread_scheduler.model.node import ZONE_LABEL
from spread_scheduler.model.selectors import Labels

ADDED_CONSTRAINT = "spread-scheduler/added-constraint"  # its whenUnsatisfiable
# On a placeholder: as a label it names the scheduler, and as an annotation the pod.
PLACEHOLDER_FOR = "spread-scheduler/placeholder-for"
SOFT, HARD = "ScheduleAnyway", "DoNotSchedule"


def zone_constraint(when: str, labels: Labels, min_domains: int = 1) -> api.SpreadConstraint:
    """It honours taints, or a zone of nodes that are all for others would stay the emptiest."""
    selector = api.LabelSelector(dict(labels))
    return api.SpreadConstraint(
        1, ZONE_LABEL, when, selector, min_domains, node_taints_policy="Honor"
    )


def place_of_added_constraint(pod: api.Pod) -> int | None:
    """Among its constraints. An annotation that was copied must not disown one of the pod's own."""
    added = pod.metadata.annotations.added_constraint
    for place, each in enumerate(pod.spec.topology_spread_constraints if added else ()):
        if replace(each, label_selector=api.LabelSelector(), min_domains=1) == zone_constraint(
            added, {}
        ):
            return place
    return None


def as_written(pod: api.Pod) -> api.PodSpec:
    """Its spec without our hints."""
    spec = without_added_preference(pod.spec, pod.metadata.annotations.added_preference)
    place = place_of_added_constraint(pod)
    if place is None:
        return spec
    constraints = spec.topology_spread_constraints
    return replace(spec, topology_spread_constraints=constraints[:place] + constraints[place + 1 :])
