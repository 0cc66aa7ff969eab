"""One move, from its start to its end. Its next phase follows from what the cache shows."""

from dataclasses import dataclass
from typing import Literal

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model import api
from spread_scheduler.model.controller import Controller
from spread_scheduler.model.detachment import Detachment
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.revision import TEMPLATE_HASH
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.rebalancing.phases import Phase, may_follow
from spread_scheduler.scheduling.rebalancing.planner import Move, is_better_placed
from spread_scheduler.scheduling.rebalancing.undo import Patches
from spread_scheduler.spread.workloads import Owner, pods_of

# For our own write to show in the watch, and for the controller to make a replacement.
PATIENCE = 30.0
QUOTA_LAG = 5.0  # from a pod's going until its quota lets the controller make another
OVERDUE = 3600.0  # past readySeconds, after which a move waits for no other pod to go
CALLED_OFF = "the cluster changed before it began"

# uneven: it was planned here. drain: its pod's eviction is held.
# stray: its pod was found detached, and nothing else is known.
Reason = Literal["uneven", "drain", "stray"]
Result = Literal["moved", "undone", "failed", "refused", "abandoned"]


@dataclass(frozen=True, slots=True, eq=False)
class MoveWrite:
    """Make this write, and then call `Executor.written`. `ask` is an eviction as a dry run."""

    namespace: str
    regarding: api.OwnerReference  # the Deployment, if there is one
    plan: Move
    phase: Phase
    write: Literal["ask", "detach", "evict", "reattach"]
    patches: Patches = ()


@dataclass(frozen=True, slots=True)
class MoveEnded:
    """Only the workload's owner needs to be told. A refusal can come before there is any move."""

    namespace: str
    regarding: api.OwnerReference
    result: Result
    why: str
    plan: Move | None = None


@dataclass(eq=False)
class ActiveMove:
    reason: Reason
    phase: Phase
    plan: Move
    owner: Owner
    regarding: api.OwnerReference
    detachment: Detachment | None  # None with the method evict
    started: float
    controllers: tuple[Controller, ...] = ()  # as they were at the start
    others: frozenset[str] = frozenset()  # the uids of the workload's other pods
    replacement: str = ""  # its uid
    waits_since: float = 0.0  # for the replacement; later than the start if it had to queue
    ready_since: float | None = None
    evicted_at: float | None = None  # the last time, unless that was refused
    # How it has ended, or will once it is undone.
    result: Result = "moved"
    why: str = ""
    to_blame: bool = False  # whether that counts against the workload and the target

    @property
    def has_begun(self) -> bool:
        return self.phase not in (Phase.ASKING, Phase.ALLOWED)

    @property
    def lacks_a_replacement(self) -> bool:
        is_replacing = self.phase in (Phase.STARTING, Phase.REPLACING)
        return not self.replacement and self.reason != "stray" and is_replacing

    @property
    def is_undone_on_stopping(self) -> bool:
        """A drain often evicts the leader too, so its moves are left to the successor."""
        return self.detachment is not None and self.reason != "drain"

    def is_overdue(self, settings: Settings, now: float) -> bool:
        return now > self.started + settings.rebalance.ready_seconds + OVERDUE

    def refusal(self, cluster: Cluster) -> str:
        """Why the API server refuses its replacement, if it does."""
        if self.phase is not Phase.REPLACING or self.replacement or not self.controllers:
            return ""
        own = _present(self.controllers[0], cluster)
        return own.cannot_create if own else ""

    def may_enter(self, phase: Phase) -> bool:
        return may_follow(self.plan.method, self.phase, phase)

    def enter(self, phase: Phase) -> None:
        if not self.may_enter(phase):
            raise ValueError(f"a move by {self.plan.method} cannot go from {self.phase} to {phase}")
        self.phase = phase

    def end(self, result: Result, why: str = "") -> None:
        self.enter(Phase.ENDED)
        self.result, self.why = result, why

    def give_up(self, why: str, to_blame: bool = True) -> None:
        """The first trouble is the one that is reported."""
        if self.phase in (Phase.STOPPING, Phase.UNDOING, Phase.ENDED):
            return
        self.enter(Phase.UNDOING if self.detachment else Phase.STOPPING)
        self.result = "undone" if self.detachment else "failed" if to_blame else "abandoned"
        self.why, self.to_blame = why, to_blame

    def fits_nowhere(self, why: str) -> None:
        """Of a surge's replacement."""
        self.give_up(why)

    def follow(self, cluster: Cluster, settings: Settings, now: float) -> bool:
        """Brings a move that has begun to its present phase. True if that has a write to make."""
        old = cluster.placed.get(self.plan.pod.uid)
        runs = old is not None and not old.terminating
        is_orphan = old and not old.label_set.owner and TEMPLATE_HASH not in old.label_set.labels
        if self.phase is Phase.STARTING:
            if old and runs and not (old.detached or is_orphan):
                if now > self.started + PATIENCE:
                    never = "detached" if self.detachment else "evicted"
                    self.end("abandoned", f"the pod was never {never}")
                return False
            self.enter(Phase.REPLACING)
        if self.phase is Phase.STOPPING:
            pass
        elif self.detachment is None:
            if self._judge(cluster, settings, now):
                self.enter(Phase.STOPPING)
        elif runs and is_orphan:
            self.give_up("its Deployment was deleted and the pods were kept", to_blame=False)
        elif old and runs and old.detached:
            return self._follow_detached(old, cluster, settings, now)
        elif self.phase is Phase.UNDOING and not (old.detached if old else self.evicted_at):
            self.enter(Phase.ENDED)
        elif runs:
            self.end("abandoned", "somebody else reattached the pod")
        elif self.evicted_at is None:
            self.end("abandoned", "somebody else deleted the pod")
        else:
            self.enter(Phase.STOPPING)
            self.result, self.why = "moved", ""
        if self.phase is Phase.STOPPING and (old is None or self.is_overdue(settings, now)):
            self.enter(Phase.ENDED)
        return self.phase is Phase.UNDOING

    def _follow_detached(self, old: Pod, cluster: Cluster, settings: Settings, now: float) -> bool:
        if old.protection.annotation or old.rebalance not in (None, "surge", "evict"):
            self.give_up("the pod was annotated to stay meanwhile", to_blame=False)
        if self.phase is Phase.UNDOING or not self._judge(cluster, settings, now):
            return self.phase is Phase.UNDOING
        if self.phase is Phase.REPLACING:
            self.enter(Phase.EVICTING)
        return True

    def _judge(self, cluster: Cluster, settings: Settings, now: float) -> bool:
        """Whether the workload has all its replicas Ready again. Gives up if it never will."""
        pods = list(pods_of(self.owner, cluster))
        if self.reason == "stray":
            return self._judge_stray(pods, cluster, settings)
        pairs = [(_present(controller, cluster), controller) for controller in self.controllers]
        if any(not new or (new.uid, new.generation) != (c.uid, c.generation) for new, c in pairs):
            self.give_up("the workload was changed meanwhile", to_blame=False)
        elif not self.others <= {pod.uid for pod in pods}:
            self.give_up("another of its pods went meanwhile", to_blame=False)
        elif (refusal := self.refusal(cluster)) and now > self.waits_since + QUOTA_LAG:
            self.give_up(f"the replacement was refused: {refusal}")
        elif self.detachment and not self.replacement and now > self.waits_since + PATIENCE:
            self.give_up("no replacement was created")

        new = cluster.bound(self.replacement)
        if new and not new.terminating:
            if not is_better_placed(new, self.plan, pods, cluster, settings):
                self.give_up(f"the replacement landed on {new.node_name}, which is no more even")
        elif self.replacement and self.replacement not in cluster.pending:
            self.give_up("the replacement failed or was deleted")
        all_ready = new is not None and all(pod.ready for pod in pods)
        if not all_ready:
            self.ready_since = None
        elif self.ready_since is None:
            self.ready_since = now
        wait = self.controllers[0].min_ready_seconds
        if now > self.waits_since + settings.rebalance.ready_seconds + wait:
            late = (
                "the old pod could not be evicted" if all_ready else "the replicas were not Ready"
            )
            if self.plan.awaits and new is None:
                late = f"no node came in {self.plan.awaits}"
            self.give_up(f"{late} within {settings.rebalance.ready_seconds} s")
        return not self.why and self.ready_since is not None and now >= self.ready_since + wait

    def _judge_stray(self, pods: list[Pod], cluster: Cluster, settings: Settings) -> bool:
        assert self.detachment is not None
        key = "ReplicaSet", self.owner.namespace, self.detachment.replica_set
        replica_set = cluster.workloads.get(key)
        if not settings.rebalance.enabled:
            self.give_up("rebalancing is off", to_blame=False)
        elif self.plan.pod.detached != self.detachment:
            self.give_up("its mark was missing or false", to_blame=False)
        elif (
            replica_set is None
            or replica_set.min_ready_seconds  # we have not seen since when they are Ready
            or sum(pod.ready for pod in pods) < replica_set.replicas
        ):
            self.give_up("the leader changed in the middle of it", to_blame=False)
        return not self.why


def _present(controller: Controller, cluster: Cluster) -> Controller | None:
    return cluster.workloads.get((controller.kind, controller.namespace, controller.name))
