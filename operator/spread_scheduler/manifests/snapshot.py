"""A cluster at one moment, from files or from lists: the scheduler's cache, and who owns what."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.defaults import Admission
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.reader import Manifest, blaming
from spread_scheduler.model import api
from spread_scheduler.model.kinds import KIND_NAMED
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.selectors import equal_to, label_selector, matches
from spread_scheduler.model.storage import Claim, Volume


class Name(NamedTuple):
    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, obj: api.Object) -> "Name":
        return cls(obj.metadata.namespace, type(obj).__name__, obj.metadata.name)


def share(amount: int | str, of: int, round_up: bool) -> int:
    """A number, or a percentage of `of`."""
    if isinstance(amount, int):
        return amount
    return (int(amount.removesuffix("%")) * of + 99 * round_up) // 100


class Sink(Protocol):
    """Where a snapshot's changes go: straight into the cache, or through a Scheduler."""

    def apply(self, obj: api.Object) -> object: ...
    def delete(self, uid: str) -> object: ...
    def set_pod(self, pod: Pod) -> object: ...
    def set_node(self, name: str, node: Node | None) -> object: ...
    def set_claim(self, claim: Claim, volume: Volume | None = None) -> object: ...


class Snapshot:
    def __init__(self) -> None:
        self.cluster = Cluster()
        self.admission = Admission()
        self.controllers: dict[Name, workload_api.Controller] = {}
        self.files: dict[Name, str] = {}  # where each controller was read, if from a file
        self.deletion_costs: dict[str, int] = {}  # by the pod's uid
        self.handlers = EventHandlers(self.cluster)
        self.sink: Sink = self.handlers  # a simulation puts its Scheduler here
        self._deployment_of: dict[Name, Name] = {}
        self._owned: defaultdict[Name, dict[str, None]] = defaultdict(dict)  # uids, in order
        self._uids: set[str] = set()

    def add(self, obj: api.Object) -> None:
        """Raises ValueError for an object that cannot be read."""
        name = Name.of(obj)
        if name.namespace and name.namespace not in self.cluster.namespaces:
            labels = {"kubernetes.io/metadata.name": name.namespace}
            implied = api.Metadata(name.namespace, uid=f"/{name.namespace}", labels=labels)
            self.sink.apply(api.Namespace(implied))
        if isinstance(obj, api.Pod):
            self.put_pod(self.parse_pod(obj))
            return
        self.admission.learn(obj)
        if isinstance(obj, workload_api.Controller):
            owner = obj.metadata.controller
            if owner and owner.kind == "Deployment":
                self._deployment_of[name] = Name(name.namespace, owner.kind, owner.name)
                obj = replace(obj, spec=workload_api.ControllerSpec(selector=obj.spec.selector))
            else:
                self.controllers[name] = obj
        if kind := KIND_NAMED.get(name.kind):
            plain = type(obj) is kind.wire
            self.sink.apply(obj if plain else msgspec.convert(msgspec.to_builtins(obj), kind.wire))

    def parse_pod(self, obj: api.Pod) -> Pod:
        with suppress(ValueError):
            self.deletion_costs[obj.metadata.uid] = int(
                obj.metadata.annotations.deletion_cost or ""
            )
        return parse_pod(obj)

    def put_pod(self, pod: Pod) -> None:
        if not pod.finished:
            self._owned[_owner_of(pod)][pod.uid] = None
        self.sink.set_pod(pod)

    def drop_pod(self, pod: Pod) -> None:
        self._owned[_owner_of(pod)].pop(pod.uid, None)
        self.sink.delete(pod.uid)

    def pods(self) -> Iterator[Pod]:
        yield from self.cluster.placed.values()
        yield from self.cluster.pending.values()

    def workload_of(self, pod: Pod) -> Name:
        """Its Deployment, or else its owner. Kind and name are empty for a bare pod."""
        owner = _owner_of(pod)
        return self._deployment_of.get(owner, owner)

    def pods_of(self, workload: Name) -> list[Pod]:
        """Those that it owns or would adopt, unless they are terminating."""
        owners = [workload]
        if workload.kind == "Deployment":
            owners += [own for own, above in self._deployment_of.items() if above == workload]
        pods = [pod for owner in owners for pod in self._pods_owned_by(owner)]
        controller = self.controllers.get(workload)
        if controller and workload.kind != "Deployment" and (given := controller.spec.selector):
            selector = (
                equal_to(given)
                if workload.kind == "ReplicationController"
                else label_selector(msgspec.convert(given, api.LabelSelector))
            )
            bare = self._pods_owned_by(Name(workload.namespace, "", ""))
            pods += [pod for pod in bare if matches(selector, pod.label_set.labels)]
        return pods

    def _pods_owned_by(self, owner: Name) -> Iterator[Pod]:
        for uid in self._owned.get(owner, ()):
            pod = self.cluster.placed.get(uid) or self.cluster.pending.get(uid)
            if pod and not pod.terminating:
                yield pod

    def load(self, manifests: Iterable[Manifest]) -> None:
        ordered = in_order(manifests)
        for manifest in ordered:
            with blaming(f"{manifest.source}: {manifest.label}"):
                self.add(self.admit(manifest))
        for manifest in ordered:
            if isinstance(manifest.obj, workload_api.PodDisruptionBudget) and manifest.fields:
                self.reckon(manifest.obj)

    def admit(self, manifest: Manifest) -> api.Object:
        """The object as the API server would store it."""
        obj, fields = manifest.obj, manifest.fields
        if isinstance(obj, workload_api.Controller):
            self.files[Name.of(obj)] = manifest.source
        if fields and isinstance(obj, api.Pod):
            obj = self.admission.pod(fields)
        elif fields and isinstance(obj, api.PersistentVolumeClaim):
            obj = self.admission.claim(fields)
        metadata = obj.metadata
        # A manifest that was copied from another often keeps its uid.
        if not metadata.uid or metadata.uid in self._uids:
            metadata = replace(metadata, uid="/".join(Name.of(obj)))
        self._uids.add(metadata.uid)
        if not all(ref.uid for ref in metadata.owner_references):
            owners = tuple(
                replace(ref, uid=ref.uid or f"{metadata.namespace}/{ref.kind}/{ref.name}")
                for ref in metadata.owner_references
            )
            metadata = replace(metadata, owner_references=owners)
        return obj if metadata is obj.metadata else replace(obj, metadata=metadata)

    def reckon(self, budget: workload_api.PodDisruptionBudget) -> None:
        """Gives a budget that has no status the one that its controller would."""
        spec, namespace = budget.spec, budget.metadata.namespace
        if budget.status != api.BudgetStatus():
            return
        selector = label_selector(spec.selector)
        covered = [
            pod
            for pod in self.pods()
            if pod.namespace == namespace and matches(selector, pod.label_set.labels)
        ]
        if spec.max_unavailable is not None:
            needed = len(covered) - share(spec.max_unavailable, len(covered), round_up=True)
        else:
            needed = share(spec.min_available or 0, len(covered), round_up=True)
        allowed = max(sum(pod.ready for pod in covered) - max(needed, 0), 0)
        key = f"{namespace}/{budget.metadata.name}"
        self.cluster.budget_status[key] = api.BudgetStatus(disruptions_allowed=allowed)


def _owner_of(pod: Pod) -> Name:
    if name := pod.deployment:
        return Name(pod.namespace, "Deployment", name)
    owner = pod.label_set.owner or api.OwnerReference()
    return Name(pod.namespace, owner.kind, owner.name)


def in_order(manifests: Iterable[Manifest]) -> list[Manifest]:
    """Each object once, and after those that its defaults depend on."""
    unique: dict[Name, Manifest] = {}
    for manifest in manifests:
        first = unique.setdefault(Name.of(manifest.obj), manifest)
        if first is not manifest and _content(first) != _content(manifest):
            raise BadInput(
                f"{manifest.source}: {manifest.label}: metadata.name: "
                f"already defined differently in {first.source}"
            )
    late = api.Pod | api.PersistentVolumeClaim
    return sorted(unique.values(), key=lambda manifest: isinstance(manifest.obj, late))


def _content(manifest: Manifest) -> Any:
    """Two dumps of one object may differ in its version and in nothing that is read."""
    obj = manifest.obj
    return replace(obj, metadata=replace(obj.metadata, resource_version="")), manifest.fields
