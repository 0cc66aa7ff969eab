"""Which pods each controller has, and which Deployment each ReplicaSet belongs to."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.manifests.workload_api import Controller
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import equal_to, in_namespace, label_selector, matches


class Name(NamedTuple):
    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, obj: api.Object) -> "Name":
        return cls(obj.metadata.namespace, type(obj).__name__, obj.metadata.name)


class Owners:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.controllers: dict[Name, Controller] = {}  # without Deployments' ReplicaSets
        self._deployment_of: dict[Name, Name] = {}
        self._replica_sets_of: defaultdict[Name, dict[Name, None]] = defaultdict(dict)
        # Uids in order of arrival. Those of pods that are gone stay, so an undo keeps the order.
        self._owned: defaultdict[Name, dict[str, None]] = defaultdict(dict)
        self._unbound: defaultdict[Name, dict[str, Pod]] = defaultdict(dict)

    def add_controller(self, controller: Controller) -> None:
        name, owner = Name.of(controller), controller.metadata.controller
        if owner and owner.kind == "Deployment":
            self._deployment_of[name] = Name(name.namespace, owner.kind, owner.name)
            self._replica_sets_of[self._deployment_of[name]][name] = None
        else:
            self.controllers[name] = controller

    def put_pod(self, pod: Pod) -> None:
        owner = _owner_of(pod)
        self._owned[owner][pod.uid] = None
        if not pod.node_name:
            self._unbound[owner][pod.uid] = pod
        elif owner in self._unbound:
            self.drop_pod(pod)

    def drop_pod(self, pod: Pod) -> None:
        self._unbound[_owner_of(pod)].pop(pod.uid, None)

    def forget(self, pod: Pod) -> None:
        """As if the pod had never existed."""
        self._owned[_owner_of(pod)].pop(pod.uid, None)

    def workload_of(self, pod: Pod) -> Name:
        """Its Deployment, or else its owner. Kind and name are empty for a bare pod."""
        owner = _owner_of(pod)
        return self._deployment_of.get(owner, owner)

    def pods_of(self, workload: Name) -> list[Pod]:
        """Those that it owns or would adopt, unless they are terminating."""
        owners = [workload, *self._replica_sets_of.get(workload, ())]
        uids = (uid for owner in owners for uid in self._owned.get(owner, ()))
        pods = (self._cluster.placed.get(uid) or self._cluster.pending.get(uid) for uid in uids)
        return [pod for pod in (*pods, *self._adoptable(workload)) if pod and not pod.terminating]

    def _adoptable(self, workload: Name) -> Iterator[Pod]:
        controller = self.controllers.get(workload)
        if not controller or workload.kind == "Deployment" or not controller.spec.selector:
            return
        selector = (
            equal_to(controller.spec.selector)
            if workload.kind == "ReplicationController"
            else label_selector(msgspec.convert(controller.spec.selector, api.LabelSelector))
        )
        bound = self._cluster.counts.members(PodSet((in_namespace(workload.namespace, selector),)))
        yield from (pod for pod in bound if not pod.label_set.owner)
        unbound = self.unbound_of(Name(workload.namespace, "", ""))
        yield from (pod for pod in unbound if matches(selector, pod.label_set.labels))

    def unbound_of(self, owner: Name) -> list[Pod]:
        return [pod for pod in self._unbound.get(owner, {}).values() if not pod.terminating]

    def not_started(self) -> list[Name]:
        """The hand-written workloads that have no pods."""
        return [
            name
            for name, controller in self.controllers.items()
            if not controller.metadata.resource_version and not self.pods_of(name)
        ]


def _owner_of(pod: Pod) -> Name:
    namespace, owner = pod.label_set.namespace, pod.label_set.owner
    if name := pod.deployment:
        return Name(namespace, "Deployment", name)
    return Name(namespace, owner.kind, owner.name) if owner else Name(namespace, "", "")
