"""The operator's loop with no API behind it: its queue, its decisions and its preemption.

A bind succeeds at once, the pod is Ready and its volumes exist; a victim is gone at once.
"""

from msgspec.structs import replace

from spread_scheduler.analysis.snapshot import Snapshot
from spread_scheduler.cache.cluster import Change
from spread_scheduler.model import api
from spread_scheduler.model.node import ZONE
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import NodeSelector, equal_to
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.storage import Attachment, Claim, Volume
from spread_scheduler.scheduling.decision import Decider, Failure, Placement
from spread_scheduler.scheduling.preemption import outranked, preempt_now
from spread_scheduler.scheduling.queue import WAKE_INTERVAL, Entry, Queue


class Rehearsal:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot, self._cluster = snapshot, snapshot.cluster
        self._ours = Decider(self._cluster, settings)
        # Another scheduler gives no ranks, and reads anti-affinity as Kubernetes does.
        theirs = replace(settings, anti_affinity_terms="any", even_scale_down=False)
        self._theirs = Decider(self._cluster, theirs)
        self._queue = Queue()
        self._now = 0.0
        self.messages: dict[str, str] = {}  # why each pod last failed, by uid
        self.bound: dict[str, Placement] = {}  # by uid
        self.guessed_claims: list[str] = []
        for pod in self._cluster.pending.values():
            if pod.schedulable:
                self._queue.add(pod, self._now)

    def is_ours(self, pod: Pod) -> bool:
        return pod.template.scheduler_name == self._ours.settings.scheduler_name

    def create(self, pod: Pod) -> None:
        storage = self._cluster.storage
        for claim in storage.claims_of(pod):
            storage_class = storage.classes.get(claim.storage_class)
            if claim.volume_name or (storage_class and storage_class.waits_for_pod):
                continue
            if free := storage.volumes_for(claim):
                self._bind_claim(claim, free[0])
            elif storage_class and storage_class.provisions:
                self._bind_claim(claim, self._provision(claim, storage_class.allowed_nodes))
                self.guessed_claims.append(claim.key)
        self.notice(self._snapshot.put_pod(replace(pod, ready=bool(pod.node_name))))
        if pod.schedulable:
            self._queue.add(pod, self._now)

    def delete(self, pod: Pod) -> None:
        self._queue.discard(pod.uid)
        self.notice(self._snapshot.drop_pod(pod))

    def notice(self, change: Change) -> None:
        self._queue.notice(change)

    def run(self) -> list[tuple[Pod, Pod]]:
        """Until no pod is left to try. Returns each victim, with the pod that preempted it."""
        victims = []
        while entry := self._queue.pop(self._now) or self._pop_later():
            pod = self._cluster.pending[entry.uid]
            decider = self._ours if self.is_ours(pod) else self._theirs
            decision = decider.decide(pod)
            if isinstance(decision, Placement):
                self._queue.placed(entry)
                self._bind(pod, decision)
            else:
                victims += [(victim, pod) for victim in self._fail(entry, decision, decider)]
        return victims

    def _pop_later(self) -> Entry | None:
        self._now += WAKE_INTERVAL
        return self._queue.pop(self._now)

    def _bind(self, pod: Pod, placement: Placement) -> None:
        self._queue.discard(pod.uid)
        self.bound[pod.uid] = placement
        zone = self._cluster.nodes.by_name[placement.node].zone
        for choice in placement.volumes:
            reach = (equal_to({ZONE: zone}),) if zone else None
            self._bind_claim(choice.claim, choice.volume or self._provision(choice.claim, reach))
        if placement.rank is not None:
            self._snapshot.deletion_costs[pod.uid] = -placement.rank
        running = replace(
            pod.on(placement.node, placement.rank),
            ready=True,
            started=f"~{len(self.bound):09}",
            has_deletion_cost=pod.has_deletion_cost or placement.rank is not None,
        )
        self.notice(self._snapshot.put_pod(running))

    def _fail(self, entry: Entry, failure: Failure, decider: Decider) -> list[Pod]:
        pod = self._cluster.pending[entry.uid]
        preemption = preempt_now(pod, failure, decider)
        self.messages[pod.uid] = preemption.message
        self._queue.park(entry, failure.helped_by, self._now)
        self.notice(self._cluster.nominate(pod.uid, preemption.node))
        if preemption.victims:
            for uid in outranked(pod, preemption.node, self._cluster):
                self.notice(self._cluster.nominate(uid, ""))
            for victim in preemption.victims:
                self.delete(victim)
            self._queue.wake(pod.uid, self._now)
        return preemption.victims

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

    def _bind_claim(self, claim: Claim, volume: Volume) -> None:
        storage = self._cluster.storage
        reference = api.ClaimReference(claim.namespace, claim.name, claim.uid)
        storage.set_volume(volume.name, replace(volume, available=False, claim=reference))
        storage.claims[claim.key] = replace(claim, bound=True, volume_name=volume.name)
        self._cluster.attachments.source_changed((api.PersistentVolumeClaim, claim.key))
        self.notice(Change.STORAGE)
