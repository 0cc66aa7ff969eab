"""Refuses nodes where a disk is in use, and all nodes while a ReadWriteOncePod claim is."""

from functools import partial

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.holdings import Exclusives
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, has_volumes

_IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)


def _disk_holders(state: CycleState, exclusives: Exclusives) -> dict[str, int]:
    holders: dict[str, int] = {}
    for disk, shared in state.pod.mounts.disks if state.pod.mounts else ():
        holders.update(exclusives.of_disk(disk, shared=False))
        if not shared:
            holders.update(exclusives.of_disk(disk, shared=True))
    return holders


def disks_free(state: CycleState, cluster: Cluster) -> Refusals:
    nominated = cluster.nominated.holders(partial(_disk_holders, state), state.pod)
    if holders := _disk_holders(state, cluster.exclusives) | nominated:
        taken = cluster.nodes.mask_of(holders.values())
        yield Refusal("node(s) had no available disk", taken, True)


def _claim_holders(state: CycleState, exclusives: Exclusives) -> dict[str, int]:
    holders: dict[str, int] = {}
    for claim in state.claims:
        if "ReadWriteOncePod" in claim.access_modes:
            holders.update(exclusives.of_claim(claim.namespace, claim.name))
    return holders


def sole_users(state: CycleState, cluster: Cluster) -> list[str]:
    holders = _claim_holders(state, cluster.exclusives)
    return [uid for uid, row in holders.items() if cluster.nodes.present[row]]


def claims_free(state: CycleState, cluster: Cluster) -> Refusals:
    if sole_users(state, cluster):
        yield Refusal(_IN_USE, cluster.nodes.present, True)
    elif nominated := cluster.nominated.holders(partial(_claim_holders, state), state.pod):
        yield Refusal(_IN_USE, cluster.nodes.mask_of(nominated.values()), True)


DISKS_FREE = Predicate(
    "DisksFree",
    disks_free,
    wakes_on=ClusterEvent.DEPARTURE,
    applies_to=has_volumes,
    depends_on=lambda state, cluster: _disk_holders(state, cluster.exclusives),
)


CLAIMS_FREE = Predicate(
    "ReadWriteOncePod",
    claims_free,
    wakes_on=ClusterEvent.DEPARTURE | ClusterEvent.STORAGE,
    applies_to=has_volumes,
    depends_on=sole_users,
)
