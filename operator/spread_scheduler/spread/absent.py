"""A member whose pod is away will come back to its volumes, so it still counts where they are."""

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.model.selectors import matches
from spread_scheduler.spread.group import SpreadGroup


def absent_members(group: SpreadGroup) -> Numbers | None:
    """By node, each shared out over the nodes that its volumes reach.

    Controllers give a member's claims the labels that tie its pods together, and give every member
    as many claims.
    """
    pod, cluster = group.pod, group.cluster
    ties = [group.grouped_by] if group.grouped_by else [rule.pods for rule in group.own_rules]
    own = set(pod.mounts.claims).difference(pod.mounts.ephemeral) if pod.mounts else set()
    if not (own and (ties := [each for each in ties if each.labels])):
        return None
    present = cluster.counts.members(PodSet(tuple(ties), needs_all=False))
    in_use = own.union(*(other.mounts.claims for other in present if other.mounts))
    absent = np.zeros(cluster.nodes.size)
    for claim in cluster.storage.claims.values():
        if claim.namespace != pod.namespace or claim.name in in_use or claim.terminating:
            continue
        if _was_left_behind(claim.name, group):
            continue
        volume = cluster.storage.volumes.get(claim.volume_name)
        if volume and any(matches(each.labels, claim.labels) for each in ties):
            reach = cluster.reach(volume)
            if 0 < (nodes := np.count_nonzero(reach)) < len(cluster.nodes):
                absent += reach / (nodes * len(own))
    return absent if absent.any() else None


def _was_left_behind(claim_name: str, group: SpreadGroup) -> bool:
    """A StatefulSet that is scaled down keeps the claims of the ordinals that it gave up."""
    owner, (stem, _, ordinal) = group.pod.label_set.owner, claim_name.rpartition("-")
    if not (owner and stem.endswith(f"-{owner.name}") and ordinal.isdecimal()):
        return False
    spec = group.cluster.stateful_sets.get(f"{group.pod.namespace}/{owner.name}")
    return spec is not None and not 0 <= int(ordinal) - spec.ordinals.start < spec.replicas
