"""Refuses nodes that a bound volume cannot reach, or where a claim could get no volume."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, has_volumes

_NO_SUCH_VOLUME = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"


def volumes_bindable(state: CycleState, cluster: Cluster) -> Refusals:
    reachable = cluster.nodes.present
    for claim in (claim for claim in state.claims if claim.bound):
        volume = cluster.storage.volumes.get(claim.volume_name)
        if volume is None:
            yield Refusal(_NO_SUCH_VOLUME, reachable)
            break
        reachable = reachable & cluster.reach(volume)
    yield Refusal("node(s) didn't match PersistentVolume's node affinity", ~reachable)
    if plan := state.volume_plan:
        yield Refusal("node(s) didn't find available persistent volumes to bind", plan.no_volume)
        yield Refusal("node(s) did not have enough free storage", plan.no_space)


VOLUMES_BINDABLE = Predicate(
    "VolumeBinding",
    volumes_bindable,
    wakes_on=ClusterEvent.NODES | ClusterEvent.STORAGE,
    applies_to=has_volumes,
)
