"""Workloads as their owners see them: every revision, and the replicas that are not running."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import REVISION_OF
from spread_scheduler.simulation.controllers import is_pinned
from spread_scheduler.simulation.outage import down_nodes

# These make a new pod as soon as one is deleted. Other owners wait until the old one is gone.
_INTERCHANGEABLE = ("Deployment", "Rollout", "ReplicaSet", "ReplicationController", "Job")
_SCALED = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")


@dataclass(eq=False, slots=True)
class ReplicaGroup:
    """The pods that are judged together. There may be none, if a controller cannot make them."""

    name: Name
    pods: list[Pod]  # bound or not, with the terminating ones that nothing has replaced yet
    ready: list[Pod]  # a pod on a node that is down is not Ready, whatever its last status says
    wanted_by: dict[Name, int]  # by owner

    @property
    def wanted(self) -> int:
        return sum(self.wanted_by.values())

    @property
    def keeps_identities(self) -> bool:
        """Whether its pods are members with names of their own, as a database's are."""
        return any(map(keeps_identity, self.pods))


def keeps_identity(pod: Pod) -> bool:
    owner = pod.label_set.owner
    return owner is None or owner.kind not in _INTERCHANGEABLE


def owner_of(pod: Pod, snapshot: Snapshot) -> Name:
    """What stands for all its revisions: its Deployment, its Argo Rollout, or its own owner."""
    name = snapshot.workload_of(pod)
    if name.kind == "ReplicaSet" and (rollout := pod.label_set.labels.get(REVISION_OF)):
        return Name(name.namespace, "Rollout", rollout)
    return name


def ready_pods(snapshot: Snapshot, pods: Iterable[Pod]) -> Iterator[Pod]:
    nodes = snapshot.cluster.nodes
    is_up = (nodes.present & ~down_nodes(nodes)).tolist()
    row_of = nodes.row_of
    return (
        pod
        for pod in pods
        if pod.ready and not pod.terminating and pod.node_name and is_up[row_of[pod.node_name]]
    )


def replica_groups(snapshot: Snapshot) -> list[ReplicaGroup]:
    members = [pod for pod in snapshot.pods() if _is_a_replica(pod)]
    ready = {pod.uid for pod in ready_pods(snapshot, members)}
    by_owner = defaultdict(list)
    for pod in members:
        by_owner[owner_of(pod, snapshot)].append(pod)
    groups = [
        ReplicaGroup(
            name,
            pods,
            [pod for pod in pods if pod.uid in ready],
            {name: _wanted(name, pods, snapshot)},
        )
        for name, pods in by_owner.items()
    ]
    groups += [
        ReplicaGroup(name, [], [], {name: _wanted(name, [], snapshot)})
        for name, controller in snapshot.controllers.items()
        # A hand-written one has yet to be started. The others' pods belong to what owns them.
        if name not in by_owner
        and controller.metadata.resource_version
        and not (name.kind == "ReplicaSet" and controller.metadata.controller)
    ]
    return [group for group in groups if group.wanted]


def _is_a_replica(pod: Pod) -> bool:
    if pod.label_set.owner is None or is_pinned(pod):
        return False
    return not pod.terminating or keeps_identity(pod)


def _wanted(owner: Name, pods: list[Pod], snapshot: Snapshot) -> int:
    """What its spec says or, where that is not known, the pods that it has made."""
    controller = snapshot.controllers.get(owner) if owner.kind in _SCALED else None
    if controller is None or controller.spec.replicas is None:
        return sum(not pod.detached for pod in pods)
    return 0 if controller.metadata.deletion_timestamp else controller.spec.replicas
