"""A Deployment, ReplicaSet or StatefulSet, as far as it bears on moving its pods."""

from msgspec import Struct

from spread_scheduler.model import api


class Controller(Struct, frozen=True, gc=False):
    kind: str
    namespace: str
    name: str
    uid: str
    owner: api.OwnerReference | None
    generation: int
    replicas: int
    min_ready_seconds: int
    can_surge: bool
    paused: bool
    busy: bool  # with a rollout, a scaling or its own deletion
    outdated: bool  # its status counts pods of an older template, as under OnDelete or a partition
    cannot_create: str  # why the API server refuses its new pods, if it does
    template: api.TemplateSpec | None  # None only in a file

    @property
    def reference(self) -> api.OwnerReference:
        return api.OwnerReference(kind=self.kind, name=self.name, uid=self.uid)


def parse_controller(obj: api.Controller) -> Controller:
    metadata, spec, status = obj.metadata, obj.spec, obj.status
    busy = status.observed_generation < metadata.generation or status.replicas != spec.replicas
    if not isinstance(obj, api.ReplicaSet):
        busy = busy or status.updated_replicas != spec.replicas
    busy = busy and status != api.ControllerStatus()  # a manifest has none
    can_surge = paused = False
    if isinstance(obj, api.Deployment):
        paused = spec.paused
        surge = spec.strategy.rolling_update.max_surge
        can_surge = spec.strategy.type == "RollingUpdate" and surge not in (0, "0%")
    failures = (c for c in status.conditions if (c.type, c.status) == ("ReplicaFailure", "True"))
    return Controller(
        kind=type(obj).__name__,
        namespace=metadata.namespace,
        name=metadata.name,
        uid=metadata.uid,
        owner=metadata.controller,
        generation=metadata.generation,
        replicas=spec.replicas,
        min_ready_seconds=spec.min_ready_seconds,
        can_surge=can_surge,
        paused=paused,
        busy=busy or metadata.deletion_timestamp is not None,
        outdated=isinstance(obj, api.StatefulSet) and status.updated_replicas < status.replicas,
        cannot_create=next((c.message or c.reason for c in failures), ""),
        template=spec.template.spec,
    )
