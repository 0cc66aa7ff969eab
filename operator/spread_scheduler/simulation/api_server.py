"""Drives the Scheduler with no API server behind it, and a clock that only moves when asked.

A bind succeeds at once, the pod is Ready and its volumes exist; a victim is gone at once.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from spread_scheduler.manifests.snapshot import Snapshot
from spread_scheduler.model.node import ZONE, Node
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import NodeSelector, equal_to
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.storage import Attachment, Claim, Volume
from spread_scheduler.scheduling.actions import Action, Bind, InternalError, Preempt, Unschedulable
from spread_scheduler.scheduling.admission import admitted
from spread_scheduler.scheduling.algorithm import Placement
from spread_scheduler.scheduling.hinting import hinted
from spread_scheduler.scheduling.queue import WAKE_INTERVAL
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.scheduling.warnings import PodWarning
from spread_scheduler.spread.workloads import owner_of

UNREACHABLE = "node.kubernetes.io/unreachable"
DOWN_TAINTS = (UNREACHABLE, "node.kubernetes.io/not-ready")


def is_down(node: Node) -> bool:
    return any(taint.key in DOWN_TAINTS for taint in node.taints)


class SimulatedApiServer:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot, self._cluster = snapshot, snapshot.cluster
        self._now = 0.0
        # No node comes, so no pod waits for one.
        settings = replace(settings, autoscaling=replace(settings.autoscaling, wait_seconds=0))
        # Another scheduler gives no ranks, and reads anti-affinity as Kubernetes does.
        theirs = replace(settings, anti_affinity_terms="any", even_scale_down=False)
        self._scheduler = Scheduler(settings, lambda: self._now, snapshot.handlers, theirs)
        snapshot.sink = self._scheduler
        self.messages: dict[str, str] = {}  # why each pod last failed, by uid
        self.bound: dict[str, list[PodWarning]] = {}  # by uid
        self.decisions = 0
        self.guessed_claims: list[str] = []

    def is_ours(self, pod: Pod) -> bool:
        return self._scheduler.is_ours(pod)

    def create(self, pod: Pod) -> None:
        storage = self._cluster.storage
        for claim in storage.claims_of(pod):
            storage_class = storage.classes.get(claim.storage_class)
            if claim.volume_name or (storage_class and storage_class.waits_for_pod):
                continue
            if free := storage.volumes_for(claim):
                self._snapshot.set_claim(claim, free[0])
            elif storage_class and storage_class.provisions:
                self._snapshot.set_claim(claim, self._provision(claim, storage_class.allowed_nodes))
                self.guessed_claims.append(claim.key)
        if not pod.node_name:
            pod = admitted(pod, self._cluster, self._scheduler.settings)
            pod = hinted(pod, self._cluster, self._scheduler.settings)
        self._snapshot.put_pod(replace(pod, ready=bool(pod.node_name)))

    def delete(self, pod: Pod) -> None:
        self._snapshot.drop_pod(pod)

    def repair_ranks(self, pod: Pod) -> None:
        """Does at once what the scheduler does for the pod's ReplicaSet soon after it settles."""
        repairs = self._scheduler.reconciler.rank_repairs
        for member, rank in repairs.needed(owner_of(pod)):
            self._snapshot.put_pod(replace(member, rank=rank))

    def run(self) -> list[tuple[Pod, Pod]]:
        """Until no pod is left to try. Returns each victim, with the pod that preempted it."""
        victims = []
        for action in self._actions():
            self.decisions += 1
            match action:
                case Bind():
                    self._bind(action.attempt.pod, action.placement)
                case Preempt():
                    self.messages[action.attempt.pod.uid] = action.preemption.message
                    for victim in action.preemption.victims:
                        self.delete(victim)
                        victims.append((victim, action.attempt.pod))
                    self._scheduler.preemption_ended(action)
                case Unschedulable():
                    self.messages[action.attempt.pod.uid] = action.preemption.message
                case InternalError():
                    raise action.error
        return victims

    def _actions(self) -> Iterator[Action]:
        """Time passes for as long as an event has yet to wake the pods that wait for it."""
        while True:
            if action := self._scheduler.step():
                yield action
            elif (due := self._scheduler.next_due()) <= self._now + WAKE_INTERVAL:
                self._now = due
            else:
                return

    def _bind(self, pod: Pod, placement: Placement) -> None:
        self.bound[pod.uid] = placement.warnings
        node = self._cluster.nodes.by_name[placement.node]
        for choice in placement.volumes:
            reach = (equal_to({ZONE: node.zone}),) if node.zone else None
            self._snapshot.set_claim(
                choice.claim, choice.volume or self._provision(choice.claim, reach)
            )
        running = replace(
            pod.on(placement.node, placement.rank),
            ready=not is_down(node),
            started=self._snapshot.now(),
        )
        self._snapshot.put_pod(running)

    def _provision(self, claim: Claim, reach: NodeSelector | None) -> Volume:
        name = f"pvc-{claim.uid}"
        return Volume(
            name=name,
            resource_version="",
            labels={},
            terminating=False,
            available=False,
            claim=None,
            storage_class=claim.storage_class,
            attributes_class=claim.attributes_class,
            volume_mode=claim.volume_mode,
            access_modes=claim.access_modes,
            size=claim.size,
            node_affinity=reach,
            in_tree=False,
            attachment=Attachment(self._cluster.storage.classes[claim.storage_class].driver, name),
        )
