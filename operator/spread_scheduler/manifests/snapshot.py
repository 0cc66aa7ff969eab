"""A cluster at one moment, from files or from lists: the scheduler's cache, and who owns what."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.budgets import Budgets
from spread_scheduler.manifests.defaults import Admission
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.reader import MISTAKES, Manifest, blamed
from spread_scheduler.model import api
from spread_scheduler.model.kinds import FOR_REBALANCING, KIND_NAMED
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.selectors import (
    Selector,
    equal_to,
    in_namespace,
    label_selector,
    matches,
)
from spread_scheduler.model.storage import Claim, Volume

_CACHED = {kind.name: kind for kind in FOR_REBALANCING} | KIND_NAMED


class Name(NamedTuple):
    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, obj: api.Object) -> "Name":
        return cls(obj.metadata.namespace, type(obj).__name__, obj.metadata.name)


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
        self.budgets = Budgets(self.cluster)
        self.zone_local_services: set[str] = set()  # by key
        self.files: dict[Name, str] = {}  # where each controller was read, if from a file
        self.deletion_costs: dict[str, int] = {}  # by the pod's uid
        self.handlers = EventHandlers(self.cluster)
        self.sink: Sink = self.handlers  # a simulation puts its Scheduler here
        # Told of each pod as it was and as it is; None where it did not or does not exist.
        self.on_pod: Callable[[Pod | None, Pod | None], None] = lambda old, new: None
        self._deployment_of: dict[Name, Name] = {}
        self._replica_sets_of: defaultdict[Name, dict[Name, None]] = defaultdict(dict)
        # Uids in order of arrival. Those of pods that are gone stay, so an undo keeps the order.
        self._owned: defaultdict[Name, dict[str, None]] = defaultdict(dict)
        self._unbound: defaultdict[Name, dict[str, Pod]] = defaultdict(dict)
        self._uids: set[str] = set()
        self._undo: list[Callable[[], object]] | None = None
        self._ticks = count(1)

    def now(self) -> str:
        """Sorts after every real timestamp, and after the last one given."""
        return f"~{next(self._ticks):09}"

    def add(self, obj: api.Object) -> None:
        """Raises ValueError for an object that cannot be read."""
        namespace = obj.metadata.namespace
        if namespace and namespace not in self.cluster.namespaces:
            labels = {"kubernetes.io/metadata.name": namespace}
            implied = api.Metadata(namespace, uid=f"/{namespace}", labels=labels)
            self.sink.apply(api.Namespace(implied))
        if isinstance(obj, api.Pod):
            self.put_pod(self.parse_pod(obj))
            return
        name = Name.of(obj)
        self.admission.learn(obj)
        if isinstance(obj, workload_api.PodDisruptionBudget):
            self.budgets.add(obj)
        if isinstance(obj, workload_api.Service) and obj.keeps_traffic_in_zone:
            self.zone_local_services.add(f"{namespace}/{name.name}")
        if isinstance(obj, workload_api.Controller):
            owner = obj.metadata.controller
            if owner and owner.kind == "Deployment":
                self._deployment_of[name] = Name(name.namespace, owner.kind, owner.name)
                self._replica_sets_of[self._deployment_of[name]][name] = None
            else:
                self.controllers[name] = obj
        if kind := _CACHED.get(name.kind):
            plain = type(obj) is kind.wire
            self.sink.apply(obj if plain else msgspec.convert(msgspec.to_builtins(obj), kind.wire))

    def parse_pod(self, obj: api.Pod) -> Pod:
        if cost := obj.metadata.annotations.deletion_cost:
            with suppress(ValueError):
                self.set_deletion_cost(obj.metadata.uid, int(cost))
        return parse_pod(obj)

    def pod(self, uid: str) -> Pod | None:
        """As the API server shows it: a pod that is only reserved has no node."""
        return self.cluster.pending.get(uid) or self.cluster.placed.get(uid)

    def put_pod(self, pod: Pod) -> None:
        if pod.finished:
            self.sink.set_pod(pod)  # it may show that its node refuses pods
            return
        old, owner = self.pod(pod.uid), _owner_of(pod)
        if self._undo is not None:
            if pod.uid not in self._owned[owner]:
                self._undo.append(partial(self._owned[owner].pop, pod.uid))
            self._undo.append(partial(self._restore_pod, pod, old))
        self._owned[owner][pod.uid] = None
        if not pod.node_name:
            self._unbound[owner][pod.uid] = pod
        elif old:
            self._unbound[owner].pop(pod.uid, None)
        self.sink.set_pod(pod)
        self.on_pod(old, pod)

    def drop_pod(self, pod: Pod) -> None:
        old = self.pod(pod.uid)
        if self._undo is not None:
            self._undo.append(partial(self._restore_pod, pod, old))
        self._unbound[_owner_of(pod)].pop(pod.uid, None)
        self.sink.delete(pod.uid)
        self.on_pod(old, None)

    def set_deletion_cost(self, uid: str, cost: int) -> None:
        if self._undo is not None:
            old = self.deletion_costs.get(uid, 0)
            self._undo.append(partial(self.deletion_costs.__setitem__, uid, old))
        self.deletion_costs[uid] = cost

    def set_node(self, name: str, node: Node | None) -> None:
        if self._undo is not None:
            self._undo.append(partial(self.set_node, name, self.cluster.nodes.by_name.get(name)))
        self.sink.set_node(name, node)

    def set_claim(self, claim: Claim, volume: Volume | None = None) -> None:
        storage = self.cluster.storage
        if self._undo is not None:
            old = storage.claims.get(claim.key)
            forget = partial(storage.claims.pop, claim.key)
            self._undo.append(partial(self.set_claim, old) if old else forget)
            if volume:
                before = storage.volumes.get(volume.name)
                self._undo.append(partial(storage.set_volume, volume.name, before))
        self.sink.set_claim(claim, volume)

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undoes what the block does with the five methods above, in time in step with that."""
        outer, sink, nominations = self._undo, self.sink, dict(self.cluster.nominations)
        undo = self._undo = []
        try:
            yield
        finally:
            self._undo, self.sink = None, self.handlers
            for step in reversed(undo):
                step()
            for uid in nominations.keys() | self.cluster.nominations.keys():
                self.cluster.nominate(uid, nominations.get(uid, ""))
            self._undo, self.sink = outer, sink

    def _restore_pod(self, pod: Pod, old: Pod | None) -> None:
        self.drop_pod(pod)
        if old:
            self.put_pod(old)

    def pods(self) -> Iterator[Pod]:
        yield from self.cluster.placed.values()
        yield from self.cluster.pending.values()

    def workload_of(self, pod: Pod) -> Name:
        """Its Deployment, or else its owner. Kind and name are empty for a bare pod."""
        owner = _owner_of(pod)
        return self._deployment_of.get(owner, owner)

    def pods_of(self, workload: Name) -> list[Pod]:
        """Those that it owns or would adopt, unless they are terminating."""
        owners = [workload, *self._replica_sets_of.get(workload, ())]
        pods = [pod for owner in owners for pod in self._pods_owned_by(owner)]
        controller = self.controllers.get(workload)
        if controller and workload.kind != "Deployment" and (given := controller.spec.selector):
            selector = (
                equal_to(given)
                if workload.kind == "ReplicationController"
                else label_selector(msgspec.convert(given, api.LabelSelector))
            )
            selected = self._selected(workload.namespace, selector)
            pods += [pod for pod in selected if not pod.label_set.owner]
        return pods

    def _selected(self, namespace: str, selector: Selector) -> Iterator[Pod]:
        """Bound pods, and unbound ones that have no owner, unless they are terminating."""
        yield from self.cluster.counts.members(PodSet((in_namespace(namespace, selector),)))
        for pod in self.unbound_of(Name(namespace, "", "")):
            if matches(selector, pod.label_set.labels):
                yield pod

    def unborn(self) -> list[Name]:
        """The hand-written workloads that have no pods."""
        return [
            name
            for name, controller in self.controllers.items()
            if not controller.metadata.resource_version and not self.pods_of(name)
        ]

    def unbound_of(self, owner: Name) -> list[Pod]:
        return [pod for pod in self._unbound.get(owner, {}).values() if not pod.terminating]

    def _pods_owned_by(self, owner: Name) -> Iterator[Pod]:
        for uid in self._owned.get(owner, ()):
            pod = self.cluster.placed.get(uid) or self.cluster.pending.get(uid)
            if pod and not pod.terminating:
                yield pod

    def load(self, manifests: Iterable[Manifest], repeats: list[str] | None = None) -> None:
        for manifest in in_order(manifests, repeats):
            try:
                self.add(self.admit(manifest))
            except MISTAKES as error:
                raise blamed(f"{manifest.source}: {manifest.label}", error) from None
        self.budgets.fill_in_statuses()

    def admit(self, manifest: Manifest) -> api.Object:
        """The object as the API server would store it."""
        obj, fields = manifest.obj, manifest.fields
        if isinstance(obj, api.Pod):
            obj = self.admission.pod(fields) if fields else obj
        elif isinstance(obj, workload_api.Controller):
            self.files[Name.of(obj)] = manifest.source
        elif fields and isinstance(obj, api.PersistentVolumeClaim):
            obj = self.admission.claim(fields)
        metadata = obj.metadata
        # A manifest that was copied from another often keeps its uid.
        if not metadata.uid or metadata.uid in self._uids:
            metadata = replace(metadata, uid="/".join(Name.of(obj)))
        self._uids.add(metadata.uid)
        if "" in [ref.uid for ref in metadata.owner_references]:
            owners = tuple(
                replace(ref, uid=ref.uid or f"{metadata.namespace}/{ref.kind}/{ref.name}")
                for ref in metadata.owner_references
            )
            metadata = replace(metadata, owner_references=owners)
        return obj if metadata is obj.metadata else replace(obj, metadata=metadata)


def _owner_of(pod: Pod) -> Name:
    namespace, owner = pod.label_set.namespace, pod.label_set.owner
    if name := pod.deployment:
        return Name(namespace, "Deployment", name)
    return Name(namespace, owner.kind, owner.name) if owner else Name(namespace, "", "")


def in_order(manifests: Iterable[Manifest], repeats: list[str] | None = None) -> Iterator[Manifest]:
    """Each object once, and after those that its defaults depend on.

    A bundle is collected over minutes, and may hold one object in two states. The first is taken,
    and the object is added to `repeats`.
    """
    seen: dict[Name, tuple[str, int]] = {}  # the file, and a hash of the content
    late = []
    for manifest in manifests:
        name, content = Name.of(manifest.obj), _content(manifest)
        if name not in seen:
            seen[name] = manifest.source, content
            if manifest.fields and isinstance(manifest.obj, api.Pod | api.PersistentVolumeClaim):
                late.append(manifest)
            else:
                yield manifest
        elif seen[name][1] == content:
            continue
        elif repeats is not None and manifest.in_bundle and not manifest.fields:
            repeats.append(manifest.label)
        else:
            raise BadInput(
                f"{manifest.source}: {manifest.label}: metadata.name: "
                f"already defined differently in {seen[name][0]}"
            )
    yield from late


def _content(manifest: Manifest) -> int:
    """Two dumps of one object may differ in its version and in nothing that is read."""
    obj = replace(manifest.obj, metadata=replace(manifest.obj.metadata, resource_version=""))
    try:
        if isinstance(obj, api.Pod) and not manifest.fields:  # an API server sorts its keys
            return hash(msgspec.msgpack.encode(obj))
        return hash(msgspec.json.encode((obj, manifest.fields), order="deterministic"))
    except (ValueError, TypeError, OverflowError):  # such as half of a surrogate pair
        return hash(repr((obj, manifest.fields)))
