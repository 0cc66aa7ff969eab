"""Refuses nodes where a CSI driver could not attach the pod's volumes."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def attachable(subject: Subject, cluster: Cluster) -> Refusals:
    if subject.pod.mounts is None:
        return
    needed = set(cluster.attachments.needed_by(subject.pod, []))
    over = np.zeros(cluster.nodes.size, np.bool_)
    for driver in {attachment.driver for attachment in needed}:
        new = np.zeros(cluster.nodes.size, np.int64)
        for attachment in needed:
            if attachment.driver == driver:
                new += ~cluster.nodes.mask_of(cluster.attachments.rows_mounting(attachment))
        over |= (new > 0) & (new > cluster.attachments.headroom(driver))
    yield Refusal("node(s) exceed max volume count", over, True)


def volume_holders(subject: Subject, cluster: Cluster) -> Iterator[str]:
    """On nodes that are full, or would be if a volume left with its pod or came with a rival."""
    if subject.pod.mounts is None:
        return
    needed = Counter(each.driver for each in set(cluster.attachments.needed_by(subject.pod, [])))
    tight = {rival.node_name for rival in subject.rivals if rival.mounts}
    for driver, count in needed.items():
        rows = np.flatnonzero(cluster.attachments.headroom(driver) < count)
        tight.update(map(cluster.nodes.name, rows))
    for name in tight:
        yield from (pod.uid for pod in cluster.pods_on(name) if pod.mounts)
