"""API objects into the cache, from a watch, a list or a file alike."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.selecting import EVERY_POD
from spread_scheduler.model import api
from spread_scheduler.model.controller import parse_controller
from spread_scheduler.model.detachment import selectors_by_hash
from spread_scheduler.model.node import Node, parse_node
from spread_scheduler.model.offers import is_scaling_up, parse_node_claim, parse_node_pool
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.selectors import equal_to, label_selector
from spread_scheduler.model.storage import (
    Claim,
    Volume,
    parse_capacity,
    parse_claim,
    parse_class,
    parse_volume,
)

T = TypeVar("T")

# An object's type, namespace and name.
_Name = tuple[type[api.Object], str, str]


class EventHandlers:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        # Rules find other objects by name, but a deletion must not remove a namesake successor.
        self._name_of: dict[str, _Name] = {}
        self._uid_of: dict[_Name, str] = {}

    def apply(self, obj: api.Object) -> ClusterEvent:
        """Adds or updates an object. One that cannot be read raises ValueError, to no effect."""
        if isinstance(obj, api.Pod):
            return self.cluster.set_pod(parse_pod(obj))
        name = (type(obj), obj.metadata.namespace, obj.metadata.name)
        event = self._set(name, obj)
        self._name_of.pop(self._uid_of.get(name, ""), None)
        self._name_of[obj.metadata.uid] = name
        self._uid_of[name] = obj.metadata.uid
        return event

    def delete(self, uid: str) -> ClusterEvent:
        name = self._name_of.pop(uid, None)
        if name is None:
            return self.cluster.drop_pod(uid)
        del self._uid_of[name]
        return self._set(name, None)

    def node_with(self, uid: str) -> Node | None:
        wire, _, name = self._name_of.get(uid, (None, "", ""))
        return self.cluster.nodes.by_name.get(name) if wire is api.Node else None

    def set_pod(self, pod: Pod) -> ClusterEvent:
        return self.cluster.set_pod(pod)

    def set_node(self, name: str, node: Node | None) -> ClusterEvent:
        return self.cluster.set_node(name, node)

    def set_claim(self, claim: Claim, volume: Volume | None = None) -> ClusterEvent:
        """With a volume, the two are bound to each other."""
        if volume:
            reference = api.ClaimReference(claim.namespace, claim.name, claim.uid)
            claimed = replace(volume, available=False, claim=reference)
            self.cluster.storage.set_volume(volume.name, claimed)
            claim = replace(claim, bound=True, volume_name=volume.name)
        self.cluster.storage.claims[claim.key] = claim
        self.cluster.attachments.source_changed((api.PersistentVolumeClaim, claim.key))
        return ClusterEvent.STORAGE

    def _set(self, full_name: _Name, obj: Any) -> ClusterEvent:
        wire, namespace, name = full_name
        key = f"{namespace}/{name}" if namespace else name
        cluster = self.cluster
        match wire:
            case api.Node:
                return cluster.set_node(name, obj and parse_node(obj))
            case api.Namespace:
                return cluster.set_namespace(name, obj and obj.metadata.labels)
            case api.Service:
                cluster.services.set(key, namespace, equal_to(obj.spec.selector) if obj else ())
            case api.ReplicationController:
                labels = equal_to(obj.spec.selector) if obj else ()
                cluster.controllers.set(f"{wire.__name__}/{key}", namespace, labels)
            case api.ReplicaSet | api.StatefulSet:
                labels = label_selector(obj.spec.selector) if obj else ()
                cluster.controllers.set(f"{wire.__name__}/{key}", namespace, labels)
                if wire is api.StatefulSet:
                    _store(cluster.stateful_sets, key, obj, lambda stateful_set: stateful_set.spec)
                self._set_workload(full_name, obj)
            case api.Deployment:
                self._set_workload(full_name, obj)
            case api.NetworkPolicy:
                _store(cluster.network_policies, key, obj and selectors_by_hash(obj), list)
            case api.PodDisruptionBudget:
                labels = (label_selector(obj.spec.selector) or EVERY_POD) if obj else ()
                cluster.budgets.set(key, namespace, labels)
                _store(cluster.budget_specs, key, obj, lambda budget: budget.spec)
                _store(cluster.budget_status, key, obj, lambda budget: budget.status)
            case api.NodePool:
                offers = cluster.nodes.offers
                return offers.set(offers.pools, name, obj and parse_node_pool(obj))
            case api.NodeClaim:
                offers = cluster.nodes.offers
                return offers.set(offers.claims, name, obj and parse_node_claim(obj))
            case api.AutoscalerStatus:
                _store(cluster.nodes.offers.cluster_autoscalers, namespace, obj, is_scaling_up)
            case api.DeviceClass:
                return cluster.device_classes.set(name, obj)
            case api.PodGroup:
                return cluster.pod_groups.set(key, obj)
            case _:
                self._set_storage(wire, key, obj)
                cluster.attachments.source_changed((wire, key))
                return ClusterEvent.STORAGE
        return ClusterEvent.NONE

    def _set_workload(self, full_name: _Name, obj: Any) -> None:
        wire, namespace, name = full_name
        if obj and obj.spec.replicas:
            self.cluster.workloads[wire.__name__, namespace, name] = parse_controller(obj)
        else:
            self.cluster.workloads.pop((wire.__name__, namespace, name), None)

    def _set_storage(self, wire: type[api.Object], key: str, obj: Any) -> None:
        storage, attachments = self.cluster.storage, self.cluster.attachments
        match wire:
            case api.PersistentVolumeClaim:
                _store(storage.claims, key, obj, parse_claim)
            case api.PersistentVolume:
                storage.set_volume(key, obj and parse_volume(obj))
            case api.StorageClass:
                _store(storage.classes, key, obj, parse_class)
            case api.CSIStorageCapacity:
                _store(storage.capacities, key, obj, parse_capacity)
            case api.CSIDriver:
                _store(storage.drivers, key, obj, lambda driver: driver.spec)
            case api.CSINode:
                attachments.set_limits(key, obj)
            case api.VolumeAttachment:
                attachments.set_attachment(key, obj)


def _store(objects: dict[str, T], key: str, obj: Any, parse: Callable[[Any], T]) -> None:
    if obj is None:
        objects.pop(key, None)
    else:
        objects[key] = parse(obj)
