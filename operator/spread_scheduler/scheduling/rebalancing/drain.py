"""A surge move off a node that is being drained.

Its pod goes whatever we do, so it has no target and waits for no turn. We never evict the pod: the
drainer does, once the hold is released, so its permissions and the pod's budget have the last word.
"""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.taints import is_draining
from spread_scheduler.scheduling.algorithm import Algorithm, Failure
from spread_scheduler.scheduling.rebalancing.move import PATIENCE, QUOTA_LAG, ActiveMove
from spread_scheduler.scheduling.rebalancing.phases import Phase
from spread_scheduler.scheduling.rebalancing.planner import (
    Move,
    as_detached,
    replacement_for,
    why_not_ours_to_replace,
)
from spread_scheduler.scheduling.supply import can_get_a_node
from spread_scheduler.spread.movability import obstacle_in_a_drain
from spread_scheduler.spread.workloads import Workload, pods_of


def why_no_surge(pod: Pod, algorithm: Algorithm) -> str:
    """Why a placed pod's replacement cannot start before it is evicted, as a clause, or nothing."""
    cluster, nodes = algorithm.cluster, algorithm.cluster.nodes
    if not pod.is_for(algorithm.settings):
        return f"it is not a pod of {algorithm.settings.scheduler_name}"
    if not (pod.label_set.owner and pod.node_name in nodes.by_name):
        return "it is not a Deployment's"
    workload = Workload([pod], cluster, algorithm.settings)
    if why := obstacle_in_a_drain(workload) or why_not_ours_to_replace(workload):
        return why
    # The cache may have yet to show the cordon.
    elsewhere = ~nodes.mask_of([nodes.row_of[pod.node_name]])
    with cluster.supposing(gone=[pod], added=[as_detached(pod)]):
        decision = algorithm.decide(replacement_for(pod), elsewhere)
    if isinstance(decision, Failure) and not can_get_a_node(pod, cluster, algorithm.settings):
        return f"a replacement fits nowhere: {decision.message.removesuffix('.')}"
    return ""


class Drain(ActiveMove):
    """Trouble does not undo it, since the pod is about to go and the replacement will be needed.
    It only sets `why`, on which the hold is released."""

    @staticmethod
    def plan_for(pod: Pod) -> Move:
        return Move(pod, "", "surge", "", f"off the node {pod.node_name}, which is being drained")

    @property
    def release(self) -> str:
        """Why the eviction need not wait any longer, or nothing."""
        return "its replacement is Ready" if self.phase is Phase.EVICTING else self.why

    def fits_nowhere(self, why: str) -> None:
        if self.phase is Phase.REPLACING:
            self.why = self.why or why

    def follow(self, cluster: Cluster, settings: Settings, now: float) -> bool:
        old = cluster.placed.get(self.plan.pod.uid)
        if old is None or old.terminating:
            if self.phase in (Phase.STARTING, Phase.REPLACING):
                late = "it was evicted before its replacement was Ready"
                self.result, self.why = "failed", self.why or late
            for phase in (Phase.REPLACING, Phase.EVICTING, Phase.STOPPING):
                if self.may_enter(phase):
                    self.enter(phase)
        return super().follow(cluster, settings, now)

    def _follow_detached(self, old: Pod, cluster: Cluster, settings: Settings, now: float) -> bool:
        limits = settings.rebalance
        patience = max(limits.ready_seconds, limits.drain_seconds + PATIENCE)
        if not is_draining(cluster.nodes.by_name.get(old.node_name)):
            self.give_up("its node is no longer being drained", to_blame=False)
        elif now > self.started + patience:
            self.give_up(f"the drain did not evict it within {patience:.0f} s", to_blame=False)
        elif self.phase is Phase.REPLACING:
            if self._is_replaced(cluster, now):
                self.enter(Phase.EVICTING)
                self.why = ""
            elif (refusal := self.refusal(cluster)) and now > self.waits_since + QUOTA_LAG:
                self.why = self.why or f"the replacement was refused: {refusal}"
        return self.phase is Phase.UNDOING

    def _is_replaced(self, cluster: Cluster, now: float) -> bool:
        assert self.detachment is not None
        key = "ReplicaSet", self.owner.namespace, self.detachment.replica_set
        replica_set = cluster.workloads.get(key)
        if replica_set is None:  # a rollout has scaled it to nothing
            return True
        new = cluster.pending.get(self.replacement) or cluster.placed.get(self.replacement)
        if new and not new.terminating:
            is_ready = new.ready
        else:  # the next one that the ReplicaSet makes will do, if it still needs one
            self.replacement = ""
            ready = sum(pod.ready for pod in pods_of(self.owner, cluster))
            is_ready = ready >= replica_set.replicas
        if not is_ready:
            self.ready_since = None
        elif self.ready_since is None:
            self.ready_since = now
        wait = replica_set.min_ready_seconds
        return self.ready_since is not None and now >= self.ready_since + wait
