"""Refuses nodes where a CSI driver could not attach the pod's volumes."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, has_volumes


def attachable(state: CycleState, cluster: Cluster) -> Refusals:
    needed = set(cluster.attachments.needed_by(state.pod, []))
    over = np.zeros(cluster.nodes.size, np.bool_)
    for driver in {attachment.driver for attachment in needed}:
        new = np.zeros(cluster.nodes.size, np.int64)
        for attachment in needed:
            if attachment.driver == driver:
                new += ~cluster.nodes.mask_of(cluster.attachments.rows_mounting(attachment))
        over |= (new > 0) & (new > cluster.attachments.headroom(driver))
    yield Refusal("node(s) exceed max volume count", over, True)


def volume_holders(state: CycleState, cluster: Cluster) -> Iterator[str]:
    """On nodes that are full, or could be once a nominated pod has brought its volumes."""
    needed = Counter(each.driver for each in set(cluster.attachments.needed_by(state.pod, [])))
    tight = {nominated.node_name for nominated in state.nominated_pods if nominated.mounts}
    for driver, count in needed.items():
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
)
