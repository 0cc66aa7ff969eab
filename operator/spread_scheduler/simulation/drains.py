"""A drain: as Kubernetes does it, or with each replacement started first where it can be."""

from typing import NamedTuple

from msgspec.structs import replace

from spread_scheduler.manifests.snapshot import Snapshot
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.drain import why_no_surge
from spread_scheduler.scheduling.rebalancing.planner import as_detached
from spread_scheduler.simulation.controllers import Controllers, is_pinned


class Surge(NamedTuple):
    pod: Pod
    target: str  # the replacement's node; empty if an autoscaler has yet to add one
    obstacle: str = ""  # why it is evicted first instead


def cordon(snapshot: Snapshot, names: list[str]) -> list[Pod]:
    """Gives the pods that a drain of these nodes would evict."""
    cluster = snapshot.cluster
    for name in names:
        snapshot.set_node(name, replace(cluster.nodes.by_name[name], cordoned=True))
    pods = (pod for name in set(names) for pod in cluster.pods_on(name))
    evicted = (pod for pod in pods if not is_pinned(pod) and not pod.terminating)
    return sorted(evicted, key=lambda pod: pod.key)


def surge(
    pods: list[Pod], snapshot: Snapshot, controllers: Controllers, settings: Settings
) -> list[Surge]:
    """Replaces those that it can, while they all still run. The others stay where they are."""
    algorithm, surges, serving = Algorithm(snapshot.cluster, settings), [], []
    for pod in pods:
        if snapshot.pod(pod.uid) is None:  # preempted meanwhile
            continue
        if why := why_no_surge(pod, algorithm):
            surges.append(Surge(pod, "", why))
            continue
        new = controllers.replicas.like(pod)
        controllers.remove(pod, "Drained")
        serving.append(replace(as_detached(pod), uid=f"{pod.uid}/detached"))
        snapshot.put_pod(serving[-1])
        controllers.server.create(new)
        controllers.settle()
        landed = snapshot.pod(new.uid)
        surges.append(Surge(pod, landed.node_name if landed else ""))
    for pod in serving:
        if snapshot.pod(pod.uid):
            snapshot.drop_pod(pod)
    return surges
