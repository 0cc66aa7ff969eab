"""Refuses nodes where a CSI driver could not attach the pod's volumes."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, has_volumes
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.storage import Attachment


def attachable(state: CycleState, cluster: Cluster) -> Refusals:
    needed: dict[str, set[Attachment]] = {}
    for attachment in cluster.attachments.needed_by(state.pod, []):
        needed.setdefault(attachment.driver, set()).add(attachment)
    over = np.zeros(cluster.nodes.size, np.bool_)
    for driver, attachments in needed.items():
        new = np.full(cluster.nodes.size, len(attachments))
        for attachment in attachments:
            new[cluster.attachments.rows_mounting(attachment)] -= 1
        over |= (new > 0) & (new > cluster.attachments.headroom(driver))
    yield Refusal("node(s) exceed max volume count", over, True)


def near_a_limit(state: CycleState, cluster: Cluster) -> list[Pod]:
    """The nominated pods with volumes, on nodes that might not attach both theirs and the pod's."""
    nominated, nodes = list(cluster.nominated.with_volumes(state.pod)), cluster.nodes
    if not nominated:
        return []
    rows = [nodes.row_of[other.node_name] for other in nominated]
    volumes = [len(m.claims) + len(m.attachments) for other in nominated if (m := other.mounts)]
    arriving = np.bincount(rows, volumes, nodes.size)
    tight = np.zeros(nodes.size, np.bool_)
    for driver, count in _needed(state, cluster).items():
        tight |= cluster.attachments.headroom(driver) < count + arriving
    return list(compress(nominated, tight[rows].tolist()))


def _needed(state: CycleState, cluster: Cluster) -> Counter[str]:
    return Counter(each.driver for each in set(cluster.attachments.needed_by(state.pod, [])))


def volume_holders(state: CycleState, cluster: Cluster) -> Iterator[str]:
    """On nodes that are full, or could be once a nominated pod has brought its volumes."""
    tight = {nominated.node_name for nominated in near_a_limit(state, cluster)}
    for driver, count in _needed(state, cluster).items():
        rows = np.flatnonzero(cluster.attachments.headroom(driver) < count)
        tight.update(map(cluster.nodes.name, rows))
    for name in tight:
        yield from (pod.uid for pod in cluster.pods_on(name) if pod.mounts)


# A pod that arrives can help, since a volume that two pods mount is attached once.
ATTACHABLE = Predicate(
    "NodeVolumeLimits",
    attachable,
    wakes_on=ClusterEvent.DEPARTURE | ClusterEvent.STORAGE | ClusterEvent.ARRIVAL,
    applies_to=has_volumes,
    depends_on=volume_holders,
    minds_nominated=near_a_limit,
)
