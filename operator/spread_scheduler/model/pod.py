"""A pod, small enough to keep 150,000 of: what replicas have in common is held once."""

import re
from sys import intern
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from spread_scheduler.model import api
from spread_scheduler.model.detachment import Detachment, detachment_of
from spread_scheduler.model.gate import Gates, gates_of
from spread_scheduler.model.hints import as_written
from spread_scheduler.model.hold import EVICTION_HELD
from spread_scheduler.model.protection import Protection, protection_of
from spread_scheduler.model.requests import granted
from spread_scheduler.model.revision import DEPLOYMENT_CONFIG, ROLLOUT_HASH, TEMPLATE_HASH
from spread_scheduler.model.selectors import OWNER, REVISION_OF, Labels
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.storage import Mounts, mounts_of
from spread_scheduler.model.template import Template, template_of

ANTI_AFFINITY_TERMS = "spread-scheduler/anti-affinity-terms"
SPREAD_SELECTORS = "spread-scheduler/spread-selectors"
SPREAD_OVER = "spread-scheduler/spread-over"
QUORUM = "spread-scheduler/quorum"
SHARES = "spread-scheduler/shares"
GROUP_BY = "spread-scheduler/group-by"
AVOIDED_NODES = "spread-scheduler/avoided-nodes"
ZONE_RANK = "spread-scheduler/zone-rank"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"

_COST = re.compile(r"-?[0-9]{1,10}")


class LabelSet(Struct, frozen=True, eq=False, weakref=True):
    """What a selector can see of a pod. Pods that no selector can tell apart share one."""

    namespace: str
    labels: Labels  # with the owner's uid under OWNER, and perhaps a name under REVISION_OF
    owner: api.OwnerReference | None


class Pod(Struct, frozen=True, gc=False):
    uid: str
    name: str
    resource_version: str
    generation: int
    created: str  # RFC 3339 in UTC, so that text order is time order
    started: str
    label_set: LabelSet
    template: Template
    mounts: Mounts | None
    node_name: str
    nominated_node: str
    gates: Gates | None
    terminating: bool
    finished: bool
    failed_by_node_at: str | None  # when its kubelet refused or evicted it; empty if unknown
    avoided_nodes: str  # the annotation as written
    ready: bool
    preempted: bool
    unscheduled: api.Condition | None  # PodScheduled, while it is False
    anti_affinity_terms: str | None  # the annotations as written, valid or not
    spread_selectors: str | None
    spread_over: str | None
    shares: str | None
    group_by: str | None
    added_constraint: str  # the whenUnsatisfiable of the zone constraint that we added, if we did
    added_preference: str  # the values of its shares that the autoscaler was told of
    quorum: str | None
    rebalance: str | None
    protection: Protection
    detached: Detachment | None
    hold: api.Condition | None  # on its eviction, in a drain
    foreign_cost: int | None  # somebody else's deletion cost; 0 if they have removed ours
    rank: int | None  # None unless the deletion cost is the one that we wrote with it

    @property
    def namespace(self) -> str:
        return self.label_set.namespace

    @property
    def key(self) -> str:
        return f"{self.label_set.namespace}/{self.name}"

    @property
    def priority(self) -> int:
        return self.template.priority

    @property
    def deployment(self) -> str:
        """The Deployment's name, which its ReplicaSets carry before their template's hash."""
        owner, revision = self.label_set.owner, self.label_set.labels.get(TEMPLATE_HASH)
        if owner and owner.kind == "ReplicaSet" and owner.name.endswith(f"-{revision}"):
            return owner.name.removesuffix(f"-{revision}")
        return ""

    @property
    def gated(self) -> bool:
        return self.gates is not None

    @property
    def schedulable(self) -> bool:
        return not (self.node_name or self.gates or self.terminating or self.finished)

    @property
    def needs(self) -> tuple[object, ...]:
        """All that bears on where it fits, of what can change while it waits."""
        return self.template, self.label_set, self.anti_affinity_terms, self.spread_selectors

    @property
    def has_foreign_cost(self) -> bool:
        """Somebody else decides when it is removed in a scale-down."""
        return self.foreign_cost is not None

    @property
    def deletion_cost(self) -> int:
        """As the ReplicaSet controller reads it."""
        return self.foreign_cost or -(self.rank or 0)

    @property
    def ordinal(self) -> int:
        """Its number in a StatefulSet, or -1 if its name has none."""
        suffix = self.name.rpartition("-")[2]
        return int(suffix) if suffix.isdecimal() and len(suffix) <= 10 else -1

    def is_for(self, settings: Settings) -> bool:
        """Whether it names the scheduler that has these settings."""
        return self.template.scheduler_name == settings.scheduler_name

    def on(self, node_name: str, rank: int | None = None) -> "Pod":
        rank = rank if self.foreign_cost is None else None
        return msgspec.structs.replace(self, node_name=node_name, rank=rank)


_label_sets: WeakValueDictionary[bytes, LabelSet] = WeakValueDictionary()
_encode = msgspec.msgpack.Encoder().encode


def _label_set_of(metadata: api.Metadata) -> LabelSet:
    owner = metadata.controller
    key = _encode((metadata.namespace, metadata.labels, owner))
    label_set = _label_sets.get(key)
    if label_set is None:
        labels = {intern(name): intern(value) for name, value in metadata.labels.items()}
        if owner:
            labels[OWNER] = owner.uid
            if name := _revision_of(owner, labels):
                labels[REVISION_OF] = intern(name)
        label_set = _label_sets[key] = LabelSet(intern(metadata.namespace), labels, owner)
    return label_set


def _revision_of(owner: api.OwnerReference, labels: Labels) -> str:
    """The Deployment, Rollout or DeploymentConfig whose revision the pod's controller is. A
    Deployment itself owns a pod that is being moved."""
    if owner.kind == "ReplicationController":
        return labels.get(DEPLOYMENT_CONFIG, "")
    if owner.kind == "Deployment":
        return owner.name
    revision = labels.get(TEMPLATE_HASH) or labels.get(ROLLOUT_HASH)
    name, dash, _ = owner.name.rpartition(f"-{revision}")
    return name if owner.kind == "ReplicaSet" and owner.name == name + dash else ""


def rank_annotations(rank: int) -> dict[str, str]:
    return {ZONE_RANK: str(rank), DELETION_COST: str(-rank)}


def _rank_or_foreign_cost(annotations: api.Annotations) -> tuple[int | None, int | None]:
    """A cost is ours while it is minus the rank beside it. One that is no number counts as 0."""
    rank, text = annotations.zone_rank, annotations.deletion_cost
    if text is None or not _COST.fullmatch(text):
        return None, 0 if rank or text is not None else None
    cost = int(text)
    return (-cost, None) if rank == str(-cost) else (None, cost)


def _is_the_nodes_doing(failed: api.Pod) -> bool:
    """A pod whose own containers failed has their statuses, and no reason."""
    status = failed.status
    if not failed.spec.node_name or failed.metadata.deletion_timestamp is not None:
        return False
    if status.reason:
        return status.reason != "DeadlineExceeded"
    return not (status.container_statuses or status.init_container_statuses)


def _failed_by_node_at(failed: api.Pod) -> str | None:
    """A kubelet sets the start time as it refuses a pod, and conditions as it evicts one."""
    if not _is_the_nodes_doing(failed):
        return None
    changes = (condition.last_transition_time for condition in failed.status.conditions)
    times = failed.metadata.creation_timestamp, failed.status.start_time, *changes
    return max(filter(None, times), default="")


_NO_CONDITION = api.Condition()


def parse_pod(pod: api.Pod) -> Pod:
    metadata, spec, status = pod.metadata, as_written(pod), pod.status
    annotations = metadata.annotations
    conditions = {condition.type: condition for condition in status.conditions}
    scheduled = conditions.get("PodScheduled", _NO_CONDITION)
    disruption = conditions.get("DisruptionTarget", _NO_CONDITION)
    infeasible = conditions.get("PodResizePending", _NO_CONDITION).reason == "Infeasible"
    rank, foreign_cost = _rank_or_foreign_cost(annotations)
    return Pod(
        uid=metadata.uid,
        name=metadata.name,
        resource_version=metadata.resource_version,
        generation=metadata.generation,
        created=metadata.creation_timestamp or "",
        started=status.start_time or "",
        label_set=_label_set_of(metadata),
        template=template_of(
            metadata.namespace, metadata.labels, spec, granted(status), infeasible
        ),
        mounts=mounts_of(metadata.name, spec.volumes),
        node_name=intern(spec.node_name),
        nominated_node=status.nominated_node_name,
        gates=gates_of(pod.spec),
        terminating=metadata.deletion_timestamp is not None,
        finished=status.phase in ("Succeeded", "Failed"),
        failed_by_node_at=_failed_by_node_at(pod) if status.phase == "Failed" else None,
        avoided_nodes=annotations.avoided_nodes,
        ready=conditions.get("Ready", _NO_CONDITION).status == "True",
        preempted=disruption.status == "True" and disruption.reason == "PreemptionByScheduler",
        unscheduled=scheduled if scheduled.status == "False" else None,
        anti_affinity_terms=annotations.anti_affinity_terms,
        spread_selectors=annotations.spread_selectors,
        spread_over=annotations.spread_over,
        shares=annotations.shares and intern(annotations.shares),
        group_by=annotations.group_by,
        added_constraint=intern(annotations.added_constraint),
        added_preference=intern(annotations.added_preference),
        quorum=annotations.quorum,
        rebalance=annotations.rebalance,
        protection=protection_of(annotations, spec.volumes),
        detached=detachment_of(metadata),
        hold=conditions.get(EVICTION_HELD),
        foreign_cost=foreign_cost,
        rank=rank,
    )
