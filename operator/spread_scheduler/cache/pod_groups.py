"""Which members of gangs may be preempted on their own."""

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod


class PodGroups:
    def __init__(self) -> None:
        self._divisible: set[str] = set()  # by namespace/name

    def set(self, key: str, group: api.PodGroup | None) -> ClusterEvent:
        """A group with a parent counts as indivisible, since the parent may say so."""
        spec = group.spec if group else None
        if not spec or spec.disruption_mode.all or spec.parent_composite_pod_group_name:
            self._divisible.discard(key)
        elif key not in self._divisible:
            self._divisible.add(key)
            return ClusterEvent.NODES
        return ClusterEvent.NONE

    def may_go_alone(self, pod: Pod) -> bool:
        """False for the member of a PodGroup that must go whole, or that we cannot see."""
        group = pod.template.pod_group
        return not group or f"{pod.namespace}/{group}" in self._divisible
