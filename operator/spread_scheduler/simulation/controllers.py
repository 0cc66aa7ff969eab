"""What Kubernetes' workload controllers do, as far as it bears on where pods end up."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.manifests.workload_api import share
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.revision import REVISION_HASH
from spread_scheduler.model.settings import Settings
from spread_scheduler.simulation.api_server import SimulatedApiServer
from spread_scheduler.simulation.replicas import Replicas
from spread_scheduler.simulation.revisions import Revision, Revisions
from spread_scheduler.spread.workloads import PINNED_OWNERS

MAX_REPLICAS = 150_000


class Removal(NamedTuple):
    pod: Pod
    reason: str  # Drained, ZoneLost, ZoneFailed, Preempted, ScaledDown, Updated or Rebalanced
    by: str = ""  # the pod that preempted it


def is_pinned(pod: Pod) -> bool:
    return pod.label_set.owner is not None and pod.label_set.owner.kind in PINNED_OWNERS


class Controllers:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        """Puts a Scheduler of its own behind the snapshot."""
        self._snapshot, self.server = snapshot, SimulatedApiServer(snapshot, settings)
        self.replicas = Replicas(snapshot)
        self.removed: list[Removal] = []
        self.stuck: list[Name] = []
        self.abandoned: list[Pod] = []  # StatefulSets' pods that stay Terminating
        # Heaps of the pods that a StatefulSet will create once those before them are running.
        self._waiting: dict[Name, list[tuple[int, str, Pod]]] = {}

    def settle(self) -> None:
        while True:
            victims = self.server.run()
            for victim, preemptor in victims:
                self.removed.append(Removal(victim, "Preempted", preemptor.key))
                self._replace(victim)
            released = [self._release(name) for name in list(self._waiting)]
            if not victims and not any(released):
                return

    def remove(self, pod: Pod, reason: str) -> None:
        self.server.delete(pod)
        self.removed.append(Removal(pod, reason))

    def evict(self, pod: Pod, reason: str) -> None:
        self.remove(pod, reason)
        self._replace(pod)

    def abandon(self, pod: Pod, reason: str) -> None:
        """Deletes a pod whose kubelet is not there to finish the deletion."""
        self._snapshot.put_pod(replace(pod, terminating=True, ready=False))
        self.removed.append(Removal(pod, reason))
        if pod.label_set.owner and pod.label_set.owner.kind == "StatefulSet":
            self.abandoned.append(pod)
        else:
            self._replace(pod)

    def _replace(self, pod: Pod) -> None:
        if pod.label_set.owner and pod.label_set.owner.kind != "Node" and not pod.detached:
            self._create(self.replicas.like(pod))

    def _create(self, pod: Pod) -> None:
        name = self._snapshot.workload_of(pod)
        if controller := self._snapshot.controllers.get(name):
            pod = pod.on(controller.spec.template.get("spec", {}).get("nodeName") or "")
        if self._is_ordered(name):
            heapq.heappush(self._waiting.setdefault(name, []), (pod.ordinal, pod.uid, pod))
        else:
            self.server.create(pod)

    def _is_ordered(self, name: Name) -> bool:
        controller = self._snapshot.controllers.get(name)
        parallel = controller and controller.spec.pod_management_policy == "Parallel"
        return name.kind == "StatefulSet" and not parallel

    def _release(self, name: Name) -> bool:
        waiting = self._waiting[name]
        if any(pod.ordinal < waiting[0][0] for pod in self._snapshot.owners.unbound_of(name)):
            return False
        self.server.create(heapq.heappop(waiting)[-1])
        if not waiting:
            del self._waiting[name]
        return True

    def not_created(self) -> Iterator[tuple[Pod, str]]:
        """The pods that StatefulSets lack and do not make, and why."""
        for waiting in self._waiting.values():
            why = "Not created: its StatefulSet waits until the pods before it are running."
            yield from ((pod, why) for *_, pod in waiting)
        for pod in self.abandoned:
            why = (
                "Not created: its StatefulSet waits until the pod on the unreachable node is "
                "gone. That takes the node's return or deletion, or its out-of-service taint."
            )
            yield pod.on(""), why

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
        if wanted < len(pods) and not roll_out:
            self.server.repair_ranks(pods[-1])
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
                self._shrink(
                    Revisions(self._snapshot, name), None, len(pods) - wanted, "ScaledDown"
                )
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

    def _shrink(self, revisions: Revisions, revision: Revision, by: int, reason: str) -> None:
        for pod in revisions.first_to_go(revision, by):
            self.remove(pod, reason)

    def _sync_deployment(
        self, controller: workload_api.Controller, wanted: int, roll_out: bool
    ) -> None:
        name = Name.of(controller)
        pods = sorted(self._snapshot.pods_of(name), key=lambda pod: pod.created)
        if pods and not roll_out:
            *_, model = {pod.label_set.owner: pod for pod in pods}.values()
        elif controller.spec.paused:
            return
        else:
            model = self.replicas.make(controller, self.replicas.revision())
        self.roll_deployment(name, controller.spec.strategy, model, wanted)

    def roll_deployment(self, name: Name, strategy: api.Strategy, model: Pod, wanted: int) -> None:
        """Until it has `wanted` pods like `model` and no others, or can get no further."""
        surge = share(strategy.rolling_update.max_surge, wanted, round_up=True)
        spare = share(strategy.rolling_update.max_unavailable, wanted, round_up=False)
        if strategy.type == "Recreate":
            surge, spare = 0, wanted
        needed = wanted - min(spare or int(not surge), wanted)

        with Revisions(self._snapshot, name).following() as revisions:
            # Controllers act faster than pods start, so pods are placed when they can do no more.
            while self._roll(revisions, model, wanted, surge, needed):
                while self._roll(revisions, model, wanted, surge, needed):
                    pass
                self.settle()
        if len(revisions) > len(revisions.pods[model.label_set.owner]):
            self.stuck.append(name)

    def _roll(self, revisions: Revisions, model: Pod, wanted: int, surge: int, needed: int) -> bool:
        """One pass of the Deployment controller. False if there was nothing that it could do."""
        current = model.label_set.owner
        total, new = len(revisions), len(revisions.pods[current])
        if new > wanted:
            self._shrink(revisions, current, new - wanted, "ScaledDown")
            return True
        more = min(wanted + surge - total, wanted - new)
        for _ in range(more):
            self._create(self.replicas.like(model))
        if more > 0:
            return True
        allowed = total - needed - (new - revisions.ready[current])
        available, removed = revisions.ready.total(), 0
        for revision, pods in revisions.pods.items():
            if revision != current and removed < allowed:
                unready = len(pods) - revisions.ready[revision]
                spare = max(available - needed - removed, 0)
                by = min(len(pods), unready + spare, allowed - removed)
                self._shrink(revisions, revision, by, "Updated")
                removed += by
        return removed > 0

    def _sync_stateful_set(
        self, controller: workload_api.Controller, wanted: int, roll_out: bool
    ) -> None:
        name, spec = Name.of(controller), controller.spec
        ordinals = range(spec.ordinals.start, spec.ordinals.start + wanted)
        old = self._by_ordinal(name)
        revision = self.replicas.revision()
        if old and not roll_out:
            revision = old[max(old)].label_set.labels.get(REVISION_HASH, revision)
        self._waiting.pop(name, None)
        for ordinal, pod in old.items():
            if ordinal not in ordinals:
                self.remove(pod, "ScaledDown")
        for ordinal in ordinals:
            if ordinal not in old:
                self._create(self.replicas.make(controller, revision, ordinal))
        if roll_out:
            outdated = [pod for ordinal, pod in old.items() if ordinal in ordinals]
            self.roll_stateful_set(
                name,
                spec,
                outdated,
                lambda pod: self.replicas.make(controller, revision, pod.ordinal),
            )

    def roll_stateful_set(
        self,
        name: Name,
        spec: workload_api.ControllerSpec,
        outdated: list[Pod],
        successor: Callable[[Pod], Pod],
    ) -> None:
        """From the highest ordinal down, each once the pods that it waits for are running."""
        if spec.update_strategy.type == "OnDelete":
            return
        lowest = spec.ordinals.start + spec.update_strategy.rolling_update.partition
        for pod in sorted(outdated, key=lambda pod: pod.ordinal, reverse=True):
            if (ordinal := pod.ordinal) < lowest:
                return
            self.settle()
            unbound = self._snapshot.owners.unbound_of(name)
            if name in self._waiting or any(
                self._is_ordered(name) or each.ordinal > ordinal for each in unbound
            ):
                self.stuck.append(name)
                return
            # It may have been preempted and made again since.
            self.remove(self._snapshot.pod(pod.uid) or self._by_ordinal(name)[ordinal], "Updated")
            self._create(successor(pod))

    def _by_ordinal(self, name: Name) -> dict[int, Pod]:
        return {pod.ordinal: pod for pod in self._snapshot.pods_of(name)}
