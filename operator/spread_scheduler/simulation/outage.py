"""Nodes that stop answering, as the node lifecycle and taint eviction controllers treat them.

The nodes stay, with the taint `unreachable`, and their pods turn unready. When its toleration runs
out, after five minutes by default, a pod is deleted. No kubelet confirms that, so it stays
Terminating: it still counts for anti-affinity, and a StatefulSet does not replace it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.manifests.snapshot import Snapshot
from spread_scheduler.model import api
from spread_scheduler.model.node import tolerated
from spread_scheduler.model.pod import Pod
from spread_scheduler.simulation.api_server import DOWN_TAINTS, UNREACHABLE, is_down
from spread_scheduler.simulation.controllers import Controllers, is_pinned

_EVICTING = api.Taint(UNREACHABLE, effect="NoExecute")


@dataclass
class Outage:
    hit: list[Pod] = field(default_factory=list)  # as they were; without DaemonSets' pods
    not_evicted: list[Pod] = field(default_factory=list)
    bound_in_vain: list[Pod] = field(default_factory=list)  # replacements, to these very nodes


def down_nodes(nodes: NodeTable) -> Mask:
    return nodes.where("down", is_down)


def fail_nodes(snapshot: Snapshot, controllers: Controllers, names: Collection[str]) -> Outage:
    cluster, outage = snapshot.cluster, Outage()
    for name in names:
        node = cluster.nodes.by_name[name]
        others = (taint for taint in node.taints if taint.key not in DOWN_TAINTS)
        taints = (*others, replace(_EVICTING, effect="NoSchedule"), _EVICTING)
        snapshot.set_node(name, replace(node, taints=taints))
    # With no node left, Kubernetes takes the fault to be its own and evicts nothing.
    evicts = bool((cluster.nodes.present & ~down_nodes(cluster.nodes)).any())
    pods = [pod for name in names for pod in cluster.pods_on(name) if not pod.terminating]
    for pod in sorted(pods, key=lambda pod: pod.key):
        if not is_pinned(pod):
            outage.hit.append(pod)
        if evicts and not is_pinned(pod) and not _tolerates_for_ever(pod):
            controllers.abandon(pod, "ZoneFailed")
            continue
        snapshot.put_pod(replace(pod, ready=False))
        if not is_pinned(pod):
            outage.not_evicted.append(pod)
    controllers.settle()
    earlier = {pod.uid for pod in pods}
    there = (pod for name in names for pod in cluster.pods_on(name) if not pod.terminating)
    outage.bound_in_vain = [pod for pod in there if pod.uid not in earlier and not is_pinned(pod)]
    return outage


def _tolerates_for_ever(pod: Pod) -> bool:
    """Kubernetes goes by the first toleration that matches."""
    matching = (each for each in pod.template.tolerations if tolerated(_EVICTING, (each,)))
    first = next(matching, None)
    return first is not None and first.toleration_seconds is None
