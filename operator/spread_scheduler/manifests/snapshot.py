"""A cluster at one moment, from files or from lists, and changes to it that can be undone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Protocol

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.budgets import Budgets
from spread_scheduler.manifests.defaults import Admission
from spread_scheduler.manifests.owners import Name as Name
from spread_scheduler.manifests.owners import Owners
from spread_scheduler.model import api
from spread_scheduler.model.hints import PLACEHOLDER_FOR
from spread_scheduler.model.kinds import FOR_REBALANCING, KIND_NAMED
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.storage import Claim, Volume

_CACHED = {kind.name: kind for kind in FOR_REBALANCING} | KIND_NAMED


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
        self.owners = Owners(self.cluster)
        self.controllers = self.owners.controllers
        self.workload_of, self.pods_of = self.owners.workload_of, self.owners.pods_of
        self.budgets = Budgets(self.cluster)
        self.zone_local_services: set[str] = set()  # by key
        self.files: dict[Name, str] = {}  # where each controller was read, if from a file
        self.handlers = EventHandlers(self.cluster)
        self.sink: Sink = self.handlers  # a simulation puts its Scheduler here
        # Told of each pod as it was and as it is; None where it did not or does not exist.
        self.on_pod: Callable[[Pod | None, Pod | None], None] = lambda old, new: None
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
            if PLACEHOLDER_FOR not in obj.metadata.labels or obj.spec.node_name:  # it never runs
                self.put_pod(parse_pod(obj))
            return
        name = Name.of(obj)
        self.admission.learn(obj)
        if isinstance(obj, api.PodDisruptionBudget):
            self.budgets.add(obj)
        if isinstance(obj, api.Service) and obj.keeps_traffic_in_zone:
            self.zone_local_services.add(f"{namespace}/{name.name}")
        if isinstance(obj, workload_api.Controller):
            self.owners.add_controller(obj)
        if kind := _CACHED.get(name.kind):
            plain = type(obj) is kind.wire
            self.sink.apply(obj if plain else msgspec.convert(msgspec.to_builtins(obj), kind.wire))

    def pod(self, uid: str) -> Pod | None:
        """As the API server shows it: a pod that is only reserved has no node."""
        return self.cluster.pending.get(uid) or self.cluster.placed.get(uid)

    def put_pod(self, pod: Pod) -> None:
        if pod.finished:
            self.sink.set_pod(pod)  # it may show that its node refuses pods
            return
        old = self.pod(pod.uid)
        if self._undo is not None:
            self._undo.append(partial(self._restore_pod, pod, old))
        self.owners.put_pod(pod)
        self.sink.set_pod(pod)
        self.on_pod(old, pod)

    def drop_pod(self, pod: Pod) -> None:
        old = self.pod(pod.uid)
        if self._undo is not None:
            self._undo.append(partial(self._restore_pod, pod, old))
        self.owners.drop_pod(pod)
        self.sink.delete(pod.uid)
        self.on_pod(old, None)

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
        """Undoes what the block does with the four methods above, in time in step with that."""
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
        else:
            self.owners.forget(pod)

    def pods(self) -> Iterator[Pod]:
        yield from self.cluster.placed.values()
        yield from self.cluster.pending.values()
