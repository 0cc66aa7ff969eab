"""What the API server adds to an object as it is created. The fields have been checked."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.checks import FieldError
from spread_scheduler.manifests.documents import Fields
from spread_scheduler.manifests.owners import Name
from spread_scheduler.model import api

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_BUILT_IN = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_LONGEST_LABEL = 63
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def fill_in(kind: str, fields: Fields) -> None:
    """The defaults that depend on no other object, and the status that would soon follow."""
    metadata = fields["metadata"]
    spec: Any = fields.get("spec", {})
    status: Any = fields.setdefault("status", {})
    match kind:
        case "Node":
            status.setdefault("allocatable", status.get("capacity", {}))
        case "Namespace":
            metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]
        case "ReplicationController" if not spec.get("selector"):
            spec["selector"] = spec.get("template", {}).get("metadata", {}).get("labels", {})
        case "PersistentVolume":
            status.setdefault("phase", "Bound" if "claimRef" in spec else "Available")
        case "PersistentVolumeClaim" if spec.get("volumeName"):
            metadata.setdefault("annotations", {}).setdefault(BIND_COMPLETED, "yes")
        case "Pod" if spec.get("nodeName"):
            status.setdefault("conditions", [{"type": "Ready", "status": "True"}])


class Admission:
    """The defaults that depend on other objects: classes, limit ranges and the uids in use."""

    def __init__(self) -> None:
        self._priorities = {
            name: workload_api.PriorityClass(value=value) for name, value in _BUILT_IN.items()
        }
        self._first_with: dict[str, str] = {}  # by uid
        self._runtimes: dict[str, workload_api.RuntimeClass] = {}
        self._ranges: dict[str, dict[str, workload_api.LimitRange]] = {}
        self._storage_classes: dict[str, api.StorageClass] = {}

    def learn(self, obj: api.Object) -> None:
        name = obj.metadata.name
        match obj:
            case workload_api.PriorityClass():
                self._priorities[name] = obj
            case workload_api.RuntimeClass():
                self._runtimes[name] = obj
            case workload_api.LimitRange():
                self._ranges.setdefault(obj.metadata.namespace, {})[name] = obj
            case api.StorageClass():
                self._storage_classes[name] = obj

    def with_uids(self, obj: api.Object) -> api.Object:
        """Manifests lack uids, and copied or anonymised objects share them."""
        metadata, namespace = obj.metadata, obj.metadata.namespace
        if (uid := self._uid(metadata.uid, Name.of(obj))) != metadata.uid:
            metadata = replace(metadata, uid=uid)
        owners = tuple(
            replace(ref, uid=self._uid(ref.uid, Name(namespace, ref.kind, ref.name)))
            for ref in metadata.owner_references
        )
        if owners != metadata.owner_references:
            metadata = replace(metadata, owner_references=owners)
        if isinstance(obj, api.PersistentVolume) and (ref := obj.spec.claim_ref) and ref.uid:
            uid = self._uid(ref.uid, Name(ref.namespace, "PersistentVolumeClaim", ref.name))
            obj = replace(obj, spec=replace(obj.spec, claim_ref=replace(ref, uid=uid)))
        return obj if metadata is obj.metadata else replace(obj, metadata=metadata)

    def _uid(self, given: str, name: Name) -> str:
        """A uid stays with the first object that it is used for. Others go by their names."""
        key = "/".join(name)
        return given if given and self._first_with.setdefault(given, key) == key else key

    def claim(self, fields: Fields) -> api.PersistentVolumeClaim:
        classes = (storage_class.metadata for storage_class in self._storage_classes.values())
        defaults = [
            (metadata.creation_timestamp or "", metadata.name)
            for metadata in classes
            if metadata.annotations.is_default_class == "true"
        ]
        if defaults:
            fields.setdefault("spec", {}).setdefault("storageClassName", max(defaults)[1])
        return msgspec.convert(fields, api.PersistentVolumeClaim)

    def pod(self, fields: Fields) -> api.Pod:
        metadata, spec = fields["metadata"], fields["spec"]
        containers = spec.get("containers", []) + spec.get("initContainers", [])
        for container in containers:
            resources = container.setdefault("resources", {})
            given = resources.get("limits", {}) | resources.get("requests", {})
            resources["requests"] = self._default_requests(metadata["namespace"]) | given
            if spec.get("hostNetwork") is True:
                for port in container.get("ports", ()):
                    port["hostPort"] = port.get("hostPort") or port.get("containerPort", 0)
        for name, limit in spec.get("resources", {}).get("limits", {}).items():
            if not any(name in container["resources"]["requests"] for container in containers):
                spec["resources"].setdefault("requests", {}).setdefault(name, limit)
        self._set_priority(spec)
        self._set_runtime(spec)
        _tolerate_brief_trouble(spec)
        for term in _affinity_terms(spec):
            _fold_label_keys(term, metadata.get("labels", {}))
        return msgspec.convert(fields, api.Pod)

    def _default_requests(self, namespace: str) -> api.ResourceList:
        requests: api.ResourceList = {}
        for limit_range in self._ranges.get(namespace, {}).values():
            for limit in limit_range.spec.limits:
                if limit.type == "Container":
                    own = limit.min | limit.max | limit.default | limit.default_request
                    requests = own | requests
        return requests

    def _set_priority(self, spec: Fields) -> None:
        if "priority" in spec:
            return
        name = spec.get("priorityClassName")
        if name and name not in self._priorities:
            raise FieldError(f"there is no PriorityClass {name!r}", "spec.priorityClassName")
        defaults = [each for each in self._priorities.values() if each.global_default]
        lowest = min(defaults, key=lambda each: each.value, default=workload_api.PriorityClass())
        chosen = self._priorities[name] if name else lowest
        spec["priority"] = chosen.value
        spec.setdefault("preemptionPolicy", chosen.preemption_policy)

    def _set_runtime(self, spec: Fields) -> None:
        name = spec.get("runtimeClassName")
        if not name:
            return
        if name not in self._runtimes:
            raise FieldError(f"there is no RuntimeClass {name!r}", "spec.runtimeClassName")
        runtime = self._runtimes[name]
        spec["overhead"] = runtime.overhead.pod_fixed
        spec["nodeSelector"] = runtime.scheduling.node_selector | spec.get("nodeSelector", {})
        extra = map(msgspec.to_builtins, runtime.scheduling.tolerations)
        spec["tolerations"] = [*spec.get("tolerations", ()), *extra]


def _tolerate_brief_trouble(spec: Fields) -> None:
    tolerations = spec.setdefault("tolerations", [])
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"):
        if not any(
            each.get("key", "") in ("", key) and each.get("effect", "") in ("", "NoExecute")
            for each in tolerations
        ):
            toleration = {"key": key, "operator": "Exists", "effect": "NoExecute"}
            tolerations.append(toleration | {"tolerationSeconds": 300})


def _affinity_terms(spec: Fields) -> Iterator[Fields]:
    for kind in ("podAffinity", "podAntiAffinity"):
        affinity = spec.get("affinity", {}).get(kind, {})
        yield from affinity.get(_REQUIRED, ())
        yield from (weighted["podAffinityTerm"] for weighted in affinity.get(_PREFERRED, ()))


def _fold_label_keys(term: Fields, labels: dict[str, str]) -> None:
    for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
        for key in term.get(field, ()):
            if key in labels and "labelSelector" in term:
                if len(labels[key]) > _LONGEST_LABEL:  # each mention would be another copy
                    raise FieldError(
                        f"the value of the label {key} is longer than {_LONGEST_LABEL} characters",
                        field,
                    )
                requirement = {"key": key, "operator": operator, "values": [labels[key]]}
                term["labelSelector"].setdefault("matchExpressions", []).append(requirement)
