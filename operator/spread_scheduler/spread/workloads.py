"""How each workload's replicas lie over the zones. Pods are grouped by owner, not by label."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.node import NO_ZONE
from spread_scheduler.model.pod import Pod

# Their pods belong to one node each, so there is nothing to even out.
PINNED_OWNERS = ("DaemonSet", "Node")


@dataclass(frozen=True)
class Workload:
    namespace: str
    kind: str  # of the owner: each revision of a Deployment is a ReplicaSet of its own
    name: str
    pods: list[Pod]
    per_zone: dict[str, int]  # every zone that it runs in, or could

    @property
    def skew(self) -> int:
        return skew_of(self.per_zone)


def skew_of(per_zone: dict[str, int]) -> int:
    return max(per_zone.values(), default=0) - min(per_zone.values(), default=0)


def workloads(cluster: Cluster, pods: Iterable[Pod]) -> Iterator[Workload]:
    """Of those among these placed pods that have an owner and are not terminating."""
    by_owner: dict[str, list[Pod]] = {}
    for pod in pods:
        owner = pod.label_set.owner
        if owner and not pod.terminating and owner.kind not in PINNED_OWNERS:
            by_owner.setdefault(owner.uid, []).append(pod)
    for owned in by_owner.values():
        nodes = cluster.nodes
        if present := [pod for pod in owned if pod.node_name in nodes.by_name]:
            newest = max(present, key=lambda pod: pod.created)
            template, owner = newest.template, newest.label_set.owner
            assert owner is not None
            usable = np.flatnonzero(nodes.open_zones(template.node_affinity, template.tolerations))
            per_zone = Counter({nodes.zones.names[zone] or NO_ZONE: 0 for zone in usable})
            per_zone.update(nodes.by_name[pod.node_name].zone or NO_ZONE for pod in present)
            yield Workload(
                newest.namespace, owner.kind, owner.name, present, dict(sorted(per_zone.items()))
            )
