"""Refuses nodes that lack a CSI driver which insists on being installed before its pods arrive."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, has_volumes


def drivers_installed(state: CycleState, cluster: Cluster) -> Refusals:
    needed = cluster.attachments.needed_by(state.pod, [])
    unrefused = cluster.nodes.present
    for driver in dict.fromkeys(attachment.driver for attachment in needed):
        spec = cluster.storage.drivers.get(driver)
        if spec and spec.prevent_pod_scheduling_if_missing:
            installed = cluster.attachments.installed(driver)
            reason = f"{driver} CSI driver is not installed on the node"
            yield Refusal(reason, unrefused & ~installed)
            unrefused = unrefused & installed


DRIVERS_INSTALLED = Predicate(
    "CSIDriverInstalled",
    drivers_installed,
    wakes_on=ClusterEvent.NODES | ClusterEvent.STORAGE,
    applies_to=has_volumes,
)
