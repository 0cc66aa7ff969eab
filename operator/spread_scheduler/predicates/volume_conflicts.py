"""Refuses nodes where a disk is in use, and all nodes while a ReadWriteOncePod claim is."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def disk_holders(subject: Subject, cluster: Cluster) -> dict[str, int]:
    holders: dict[str, int] = {}
    for disk, shared in subject.pod.mounts.disks if subject.pod.mounts else ():
        holders.update(cluster.exclusives.of_disk(disk, shared=False))
        if not shared:
            holders.update(cluster.exclusives.of_disk(disk, shared=True))
    return holders


def disks_free(subject: Subject, cluster: Cluster) -> Refusals:
    if holders := disk_holders(subject, cluster):
        taken = cluster.nodes.mask_of(holders.values())
        yield Refusal("node(s) had no available disk", taken, True)


def sole_users(subject: Subject, cluster: Cluster) -> list[str]:
    return [
        uid
        for claim in subject.claims
        if "ReadWriteOncePod" in claim.access_modes
        for uid, row in cluster.exclusives.of_claim(claim.namespace, claim.name).items()
        if cluster.nodes.present[row]
    ]


def claims_free(subject: Subject, cluster: Cluster) -> Refusals:
    if subject.pod.mounts and sole_users(subject, cluster):
        reason = (
            "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
            "already in-use by another pod"
        )
        yield Refusal(reason, cluster.nodes.present, True)
