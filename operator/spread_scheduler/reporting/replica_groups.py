"""Workloads as their owners see them: every revision, the pods that ties.py groups with them, and
the replicas that are not running."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import filterfalse
from operator import or_

from propcache.api import cached_property

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import REVISION_OF
from spread_scheduler.model.settings import Settings
from spread_scheduler.simulation.controllers import is_pinned
from spread_scheduler.simulation.outage import down_nodes
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.ties import groups_of
from spread_scheduler.spread.workloads import Workload, workloads

GROUP = "Group"  # the kind of several owners' pods, or of one shard of an owner's

_REVISES = {"ReplicaSet": "Rollout", "ReplicationController": "DeploymentConfig"}
# These make a new pod as soon as one is deleted. Other owners wait until the old one is gone.
_INTERCHANGEABLE = ("Deployment", "ReplicaSet", "ReplicationController", "Job")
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
        """Whether its pods are members with names of their own, as a database's are. Some have
        a Deployment each."""
        one_each = len(self.wanted_by) > 2 and set(self.wanted_by.values()) == {1}
        return one_each or any(map(keeps_identity, self.pods))


class TiedWorkload(Workload):
    """The bound pods of a Group. It could run wherever one of them could, since each of its owners
    may be held to a zone of its own."""

    def __init__(self, name: Name, pods: list[Pod], cluster: Cluster, settings: Settings) -> None:
        SpreadGroup.__init__(self, max(pods, key=lambda pod: pod.created), cluster, settings)
        self.pods = pods
        self.namespace, self.kind, self.name = name
        distinct = {pod.template: pod for pod in pods}.values()
        members = (SpreadGroup(pod, cluster, settings) for pod in distinct)
        self._unlike = {member.eligibility: member for member in members}

    @cached_property
    def eligibility(self) -> Hashable:
        return frozenset(self._unlike)

    def eligible_nodes(self, level: Level) -> Mask:
        return reduce(or_, (member.eligible_nodes(level) for member in self._unlike.values()))


def revisions_of(
    name: Name, pods: Iterable[Pod], cluster: Cluster, settings: Settings
) -> list[Workload]:
    """What is to be even, of those among a workload's pods that are bound: each revision by
    itself, or all of a Group."""
    if name.kind != GROUP:
        return list(workloads(cluster, pods, settings))
    staying = (pod for pod in pods if not (pod.terminating or pod.detached))
    bound = [pod for pod in staying if pod.node_name in cluster.nodes.by_name]
    return [TiedWorkload(name, bound, cluster, settings)] if bound else []


def is_of_a_job(pod: Pod) -> bool:
    return pod.label_set.owner is not None and pod.label_set.owner.kind == "Job"


def keeps_identity(pod: Pod) -> bool:
    owner = pod.label_set.owner
    return owner is None or owner.kind not in _INTERCHANGEABLE


def owner_of(pod: Pod, snapshot: Snapshot) -> Name:
    """What stands for all its revisions, such as its Deployment. A bare pod stands for itself."""
    name = snapshot.workload_of(pod)
    if name.kind in _REVISES and (revised := pod.label_set.labels.get(REVISION_OF)):
        return Name(name.namespace, _REVISES[name.kind], revised)
    return name if name.kind else Name(name.namespace, "Pod", pod.name)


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
    owners = {pod.uid: owner_of(pod, snapshot) for pod in members}
    made = Counter(owners[pod.uid] for pod in members if not pod.detached)
    groups = []
    for name, pods in _partition(members, owners, snapshot):
        own: dict[Name, list[Pod]] = {name: [] for name in sorted({owners[p.uid] for p in pods})}
        for pod in pods:
            if not pod.detached:
                own[owners[pod.uid]].append(pod)
        # A spec does not say how many replicas each of its shards should have.
        wanted_by = {
            owner: _wanted(owner, its, snapshot) if len(its) == made[owner] else len(its)
            for owner, its in own.items()
        }
        groups.append(ReplicaGroup(name, pods, [p for p in pods if p.uid in ready], wanted_by))
    with_pods = set(owners.values())
    groups += [
        ReplicaGroup(name, [], [], {name: _wanted(name, [], snapshot)})
        for name, controller in snapshot.controllers.items()
        # A hand-written one has yet to be started. The others' pods belong to what owns them.
        if name not in with_pods
        and controller.metadata.resource_version
        and not (name.kind in _REVISES and controller.metadata.controller)
    ]
    return [group for group in groups if group.wanted]


def _is_a_replica(pod: Pod) -> bool:
    return not is_pinned(pod) and (not pod.terminating or keeps_identity(pod))


def _partition(
    pods: list[Pod], owners: dict[str, Name], snapshot: Snapshot
) -> Iterator[tuple[Name, list[Pod]]]:
    """A Job that sets up a database's member has its labels, but is no replica of it."""
    for alike in (filterfalse(is_of_a_job, pods), filter(is_of_a_job, pods)):
        found: dict[Name, list[Pod]] = defaultdict(list)
        for name, members in groups_of(alike, snapshot.cluster.namespaces).items():
            found[Name(*name) if name.kind == GROUP else owners[members[0].uid]] += members
        yield from found.items()


def _wanted(owner: Name, made: list[Pod], snapshot: Snapshot) -> int:
    """What its spec says or, where that is not known, the pods that it has made, and those that
    are missing between a StatefulSet's."""
    controller = snapshot.controllers.get(owner) if owner.kind in _SCALED else None
    if controller is None or controller.spec.replicas is None:
        ordinals = [pod.ordinal for pod in made if owner.kind == "StatefulSet" and pod.ordinal >= 0]
        return max(len(made), max(ordinals) - min(ordinals) + 1 if ordinals else 0)
    return 0 if controller.metadata.deletion_timestamp else controller.spec.replicas
