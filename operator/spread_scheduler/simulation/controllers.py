"""What Kubernetes' workload controllers do, as far as it bears on where pods end up."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name, Snapshot, share
from spread_scheduler.model.pod import Pod
from spread_scheduler.simulation.api_server import SimulatedApiServer
from spread_scheduler.simulation.replicas import Replicas

MAX_REPLICAS = 150_000


class Removal(NamedTuple):
    pod: Pod
    reason: str  # Drained, ZoneLost, Preempted, ScaledDown or Updated
    by: str = ""  # the pod that preempted it


def _ordinal(pod: Pod) -> int:
    suffix = pod.name.rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() else -1


def _available(pods: Iterable[Pod]) -> int:
    return sum(pod.ready for pod in pods)


class Controllers:
    def __init__(self, snapshot: Snapshot, server: SimulatedApiServer) -> None:
        self._snapshot, self._server = snapshot, server
        self.replicas = Replicas(snapshot)
        self.removed: list[Removal] = []
        self.stuck: list[Name] = []
        # The pods that a StatefulSet will create only once those before them are running.
        self.waiting: dict[Name, dict[int, Pod]] = {}

    def settle(self) -> None:
        while True:
            victims = self._server.run()
            for victim, preemptor in victims:
                self.removed.append(Removal(victim, "Preempted", preemptor.key))
                self._replace(victim)
            released = [self._release(name) for name in self.waiting]
            if not victims and not any(released):
                return

    def remove(self, pod: Pod, reason: str) -> None:
        self._server.delete(pod)
        self.removed.append(Removal(pod, reason))

    def evict(self, pod: Pod, reason: str) -> None:
        self.remove(pod, reason)
        self._replace(pod)

    def _replace(self, pod: Pod) -> None:
        if pod.label_set.owner and pod.label_set.owner.kind != "Node":
            self._create(self.replicas.like(pod))

    def _create(self, pod: Pod) -> None:
        name = self._snapshot.workload_of(pod)
        if controller := self._snapshot.controllers.get(name):
            pod = pod.on(controller.spec.template.get("spec", {}).get("nodeName") or "")
        if self._is_ordered(name):
            self.waiting.setdefault(name, {})[_ordinal(pod)] = pod
        else:
            self._server.create(pod)

    def _is_ordered(self, name: Name) -> bool:
        controller = self._snapshot.controllers.get(name)
        parallel = controller and controller.spec.pod_management_policy == "Parallel"
        return name.kind == "StatefulSet" and not parallel

    def _release(self, name: Name) -> bool:
        first = min(self.waiting[name], default=None)
        if first is None or any(
            _ordinal(pod) < first and not pod.node_name for pod in self._snapshot.pods_of(name)
        ):
            return False
        self._server.create(self.waiting[name].pop(first))
        return True

    def sync(self, name: Name, roll_out: bool) -> None:
        """Brings a workload to its spec. With `roll_out`, the pods that it has are outdated."""
        controller = self._snapshot.controllers[name]
        spec, pods = controller.spec, self._snapshot.pods_of(name)
        wanted = 1 if spec.replicas is None else spec.replicas
        if name.kind == "Job":
            left = spec.parallelism if spec.completions is None else spec.completions
            wanted = 0 if spec.suspend else min(spec.parallelism, left)
        if wanted > MAX_REPLICAS:
            where = f"{name.kind} {name.namespace}/{name.name}"
            raise BadInput(
                f"{where}: {wanted:,} replicas are more than the limit, {MAX_REPLICAS:,}"
            )
        match name.kind:
            case "Deployment":
                self._sync_deployment(controller, wanted, roll_out and not spec.paused)
            case "StatefulSet":
                self._sync_stateful_set(controller, wanted, roll_out)
            case "DaemonSet":
                for pod in pods if roll_out and spec.update_strategy.type != "OnDelete" else ():
                    self.remove(pod, "Updated")
                self.start_daemons(controller, self._snapshot.cluster.nodes.by_name)
            case _:
                self._shrink(pods, len(pods) - wanted, "ScaledDown", related=pods)
                for _ in range(wanted - len(pods)):
                    self._create(self.replicas.make(controller, ""))

    def start_daemons(self, controller: workload_api.Controller, node_names: Iterable[str]) -> None:
        nodes, template = self._snapshot.cluster.nodes, self.replicas.make(controller, "").template
        eligible = nodes.matching(template.node_affinity) & ~nodes.tainted(template.tolerations)
        served: set[str] = set()
        for pod in self._snapshot.pods_of(Name.of(controller)):
            awaited = () if pod.node_name else nodes.rows_matching(pod.template.node_affinity)
            served.update([pod.node_name], map(nodes.name, awaited))
        for name in node_names:
            if name not in served and eligible[nodes.row_of[name]]:
                self._create(self.replicas.make(controller, "", node=name))

    def _shrink(self, pods: list[Pod], by: int, reason: str, related: list[Pod]) -> None:
        """In the ReplicaSet controller's order."""
        if by <= 0:
            return
        beside = Counter(pod.node_name for pod in related)
        costs = self._snapshot.deletion_costs
        order = sorted(pods, key=lambda pod: pod.created, reverse=True)
        order.sort(
            key=lambda p: (bool(p.node_name), p.ready, costs.get(p.uid, 0), -beside[p.node_name])
        )
        for pod in order[:by]:
            self.remove(pod, reason)

    def _revisions(self, name: Name) -> list[list[Pod]]:
        """Oldest first."""
        by_owner: dict[object, list[Pod]] = {}
        for pod in sorted(self._snapshot.pods_of(name), key=lambda pod: pod.created):
            by_owner.setdefault(pod.label_set.owner, []).append(pod)
        return list(by_owner.values())

    def _sync_deployment(
        self, controller: workload_api.Controller, wanted: int, roll_out: bool
    ) -> None:
        name, strategy = Name.of(controller), controller.spec.strategy
        revisions = self._revisions(name)
        if revisions and not roll_out:
            model = revisions[-1][-1]
        elif controller.spec.paused:
            return
        else:
            model = self.replicas.make(controller, self.replicas.revision())
        surge = share(strategy.rolling_update.max_surge, wanted, round_up=True)
        spare = share(strategy.rolling_update.max_unavailable, wanted, round_up=False)
        if strategy.type == "Recreate":
            surge, spare = 0, wanted
        needed = wanted - min(spare or int(not surge), wanted)

        # Controllers act faster than pods start, so pods are placed only when they can do no more.
        while self._roll(name, model, wanted, surge, needed):
            while self._roll(name, model, wanted, surge, needed):
                pass
            self.settle()
        if any(pods[0].label_set.owner != model.label_set.owner for pods in self._revisions(name)):
            self.stuck.append(name)

    def _roll(self, name: Name, model: Pod, wanted: int, surge: int, needed: int) -> bool:
        """One pass of the Deployment controller. False if there was nothing that it could do."""
        revisions = self._revisions(name)
        pods = [pod for revision in revisions for pod in revision]
        new = [pod for pod in pods if pod.label_set.owner == model.label_set.owner]
        if len(new) > wanted:
            self._shrink(new, len(new) - wanted, "ScaledDown", related=pods)
            return True
        more = min(wanted + surge - len(pods), wanted - len(new))
        for _ in range(more):
            self._create(self.replicas.like(model))
        if more > 0:
            return True
        allowed = len(pods) - needed - (len(new) - _available(new))
        removed = 0
        for revision in revisions:
            if revision[0].label_set.owner != model.label_set.owner and removed < allowed:
                unready = len(revision) - _available(revision)
                spare = max(_available(pods) - needed - removed, 0)
                by = min(len(revision), unready + spare, allowed - removed)
                self._shrink(revision, by, "Updated", related=pods)
                removed += by
        return removed > 0

    def _sync_stateful_set(
        self, controller: workload_api.Controller, wanted: int, roll_out: bool
    ) -> None:
        name, spec = Name.of(controller), controller.spec
        ordinals = range(spec.ordinals.start, spec.ordinals.start + wanted)
        old = {_ordinal(pod): pod for pod in self._snapshot.pods_of(name)}
        revision = self.replicas.revision()
        if old and not roll_out:
            revision = old[max(old)].label_set.labels.get("controller-revision-hash", revision)
        self.waiting[name] = {}
        for ordinal, pod in old.items():
            if ordinal not in ordinals:
                self.remove(pod, "ScaledDown")
        for ordinal in ordinals:
            if ordinal not in old:
                self._create(self.replicas.make(controller, revision, ordinal))
        if not roll_out or spec.update_strategy.type == "OnDelete":
            return
        for ordinal in reversed(ordinals[spec.update_strategy.rolling_update.partition :]):
            self.settle()
            pods = {_ordinal(pod): pod for pod in self._snapshot.pods_of(name)}
            awaited = ordinals if self._is_ordered(name) else range(ordinal + 1, ordinals.stop)
            if not all(each in pods and pods[each].node_name for each in awaited):
                self.stuck.append(name)
                return
            if ordinal in old:
                self.remove(pods[ordinal], "Updated")
                self._create(self.replicas.make(controller, revision, ordinal))
