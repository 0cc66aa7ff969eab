"""Makes the pods that a controller would, and their claims."""

import hashlib
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.checks import without_nulls
from spread_scheduler.manifests.documents import Fields
from spread_scheduler.manifests.reader import blaming
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.quantity import nanos
from spread_scheduler.model.revision import REVISION_HASH, TEMPLATE_HASH
from spread_scheduler.model.selectors import OWNER, Requirement, equal_to
from spread_scheduler.scheduling.rebalancing.planner import replacement_for

_DAEMON_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoSchedule"}
    for key in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
]


class Replicas:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def revision(self) -> str:
        return hashlib.sha256(self._snapshot.now().encode()).hexdigest()[:8]

    def _identity(self, prefix: str) -> tuple[str, str]:
        uid = self._snapshot.now()
        return uid, f"{prefix}-{hashlib.sha256(uid.encode()).hexdigest()[:5]}"

    def make(
        self, controller: workload_api.Controller, revision: str, ordinal: int = 0, node: str = ""
    ) -> Pod:
        """`ordinal` is for a StatefulSet's pod, and `node` for a DaemonSet's."""
        name = Name.of(controller)
        where = f"{name.kind} {name.namespace}/{name.name}: spec.template"
        file = self._snapshot.files.get(name)
        with blaming(f"{file}: {where}" if file else where):
            if not controller.spec.template:
                raise ValueError("missing, so its pods cannot be made")
            fields = self._fields(controller, revision, ordinal, node)
            pod = parse_pod(self._snapshot.admission.pod(fields))
            for template in controller.spec.volume_claim_templates:
                self._claim(template, f"{_name_in(template)}-{pod.name}", pod, owned=False)
            for volume in fields["spec"].get("volumes", ()):
                if template := volume.get("ephemeral", {}).get("volumeClaimTemplate"):
                    self._claim(template, f"{pod.name}-{volume.get('name', '')}", pod, owned=True)
        return pod

    def _fields(
        self, controller: workload_api.Controller, revision: str, ordinal: int, node: str
    ) -> Fields:
        namespace, kind, owner = Name.of(controller)
        fields: Fields = without_nulls(controller.spec.template)
        if "spec" not in fields:
            raise ValueError("spec: missing")
        metadata, spec = fields.setdefault("metadata", {}), fields["spec"]
        labels, owner_uid = metadata.setdefault("labels", {}), controller.metadata.uid
        if kind == "Deployment":
            labels[TEMPLATE_HASH] = revision
            kind, owner, owner_uid = "ReplicaSet", f"{owner}-{revision}", f"{owner_uid}/{revision}"
        uid, name = self._identity(owner)
        if kind == "StatefulSet":
            name = f"{owner}-{ordinal}"
            labels[REVISION_HASH] = revision
            labels["statefulset.kubernetes.io/pod-name"] = name
            labels["apps.kubernetes.io/pod-index"] = str(ordinal)
            claims = [_name_in(template) for template in controller.spec.volume_claim_templates]
            spec["volumes"] = [
                {"name": claim, "persistentVolumeClaim": {"claimName": f"{claim}-{name}"}}
                for claim in claims
            ] + [volume for volume in spec.get("volumes", ()) if volume.get("name") not in claims]
        elif kind == "Job":
            for prefix in ("", "batch.kubernetes.io/"):
                labels.setdefault(f"{prefix}job-name", owner)
                labels.setdefault(f"{prefix}controller-uid", owner_uid)
        elif kind == "DaemonSet":
            spec["tolerations"] = [*spec.get("tolerations", ()), *_DAEMON_TOLERATIONS]
        if node:
            only = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
            affinity = spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
            affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {
                "nodeSelectorTerms": [only]
            }
        metadata.update(name=name, namespace=namespace, uid=uid, creationTimestamp=uid)
        metadata["ownerReferences"] = [
            {"kind": kind, "name": owner, "uid": owner_uid, "controller": True}
        ]
        return fields

    def _claim(self, template: Fields, name: str, pod: Pod, owned: bool) -> None:
        if f"{pod.namespace}/{name}" in self._snapshot.cluster.storage.claims:
            return
        owners = [{"kind": "Pod", "uid": pod.uid, "controller": True}] if owned else []
        fields = without_nulls(template) | {"status": {}}
        fields.setdefault("metadata", {}).update(
            name=name, namespace=pod.namespace, uid=self._snapshot.now(), ownerReferences=owners
        )
        self._snapshot.add(self._snapshot.admission.claim(fields))

    def like(self, pod: Pod) -> Pod:
        """Another of its revision. Unlike a template, a real pod has what webhooks have added."""
        owner, storage = pod.label_set.owner, self._snapshot.cluster.storage
        uid, name = self._identity(owner.name if owner else pod.name)
        if owner and owner.kind == "StatefulSet":
            name = pod.name
        mounts = pod.mounts
        if mounts and mounts.ephemeral:
            renamed = {old: name + old.removeprefix(pod.name) for old in mounts.ephemeral}
            for claim in storage.claims_of(pod):
                if claim.name in renamed:
                    fresh = replace(
                        claim,
                        uid=self._snapshot.now(),
                        name=renamed[claim.name],
                        owner_uid=uid,
                        bound=False,
                        volume_name="",
                        selected_node=None,
                    )
                    self._snapshot.set_claim(fresh)
            claims = tuple(renamed.get(claim, claim) for claim in mounts.claims)
            mounts = replace(mounts, claims=claims, ephemeral=tuple(renamed.values()))
        return replace(replacement_for(pod), uid=uid, name=name, created=uid, mounts=mounts)

    def revised(self, pod: Pod, revision: str) -> Pod:
        """The pod as the revision after a restart would have it. No template is needed."""
        label_set = pod.label_set
        labels, owner = dict(label_set.labels), label_set.owner
        key = TEMPLATE_HASH if pod.deployment else REVISION_HASH
        old, labels[key] = labels.get(key, ""), revision
        if owner and owner.kind == "ReplicaSet":
            name = f"{self._snapshot.workload_of(pod).name}-{revision}"
            owner = replace(owner, name=name, uid=f"{owner.uid}/{revision}")
            labels |= {OWNER: owner.uid, TEMPLATE_HASH: revision}
        # matchLabelKeys have put the revision into the pod's own selectors.
        before, after = equal_to({key: old})[0], equal_to({key: revision})[0]
        return replace(
            pod,
            label_set=replace(label_set, labels=labels, owner=owner),
            template=_swapped(pod.template, before, after),
        )

    def differ(self, old: workload_api.Controller, new: workload_api.Controller) -> bool:
        """Whether applying `new` starts a rollout, though `old` may be full of defaults."""
        return not _within(new.spec.template, old.spec.template) or (
            self._as_scheduled(old) != self._as_scheduled(new)
        )

    def _as_scheduled(self, controller: workload_api.Controller) -> object:
        fields = without_nulls(controller.spec.template)
        fields.setdefault("metadata", {})["namespace"] = controller.metadata.namespace
        fields.setdefault("spec", {})
        try:
            pod = parse_pod(self._snapshot.admission.pod(fields))
        except ValueError:  # `make` reports it, if the template is ever used
            return None
        annotations = msgspec.convert(fields["metadata"], api.Metadata).annotations
        return astuple(pod.template), pod.label_set.labels, pod.mounts, annotations


def _swapped(value: Any, old: Requirement, new: Requirement) -> Any:
    if isinstance(value, Requirement):
        same = (value.key, value.values) == (old.key, old.values)
        return replace(value, values=new.values) if same else value
    if isinstance(value, msgspec.Struct):
        return type(value)(*(_swapped(part, old, new) for part in astuple(value)))
    return tuple(_swapped(part, old, new) for part in value) if type(value) is tuple else value


def _name_in(template: Fields) -> str:
    return str(template.get("metadata", {}).get("name", ""))


def _within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_within(value, whole.get(key)) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_within, part, whole))
    if part == whole or not (part or whole):
        return True
    try:  # the API server respells quantities
        return nanos(str(part)) == nanos(str(whole))
    except ValueError:
        return False
