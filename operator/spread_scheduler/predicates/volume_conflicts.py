"""Refuses nodes where a disk is in use, and all nodes while a ReadWriteOncePod claim is."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, has_volumes


def disk_holders(state: CycleState, cluster: Cluster) -> dict[str, int]:
    holders: dict[str, int] = {}
    for disk, shared in state.pod.mounts.disks if state.pod.mounts else ():
        holders.update(cluster.exclusives.of_disk(disk, shared=False))
        if not shared:
            holders.update(cluster.exclusives.of_disk(disk, shared=True))
    return holders


def disks_free(state: CycleState, cluster: Cluster) -> Refusals:
    if holders := disk_holders(state, cluster):
        taken = cluster.nodes.mask_of(holders.values())
        yield Refusal("node(s) had no available disk", taken, True)


def sole_users(state: CycleState, cluster: Cluster) -> list[str]:
    return [
        uid
        for claim in state.claims
        if "ReadWriteOncePod" in claim.access_modes
        for uid, row in cluster.exclusives.of_claim(claim.namespace, claim.name).items()
        if cluster.nodes.present[row]
    ]


def claims_free(state: CycleState, cluster: Cluster) -> Refusals:
    if sole_users(state, cluster):
        reason = (
            "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
            "already in-use by another pod"
        )
        yield Refusal(reason, cluster.nodes.present, True)


DISKS_FREE = Predicate(
    "DisksFree",
    disks_free,
    wakes_on=ClusterEvent.DEPARTURE,
    applies_to=has_volumes,
    depends_on=disk_holders,
)


CLAIMS_FREE = Predicate(
    "ReadWriteOncePod",
    claims_free,
    wakes_on=ClusterEvent.DEPARTURE | ClusterEvent.STORAGE,
    applies_to=has_volumes,
    depends_on=sole_users,
)
