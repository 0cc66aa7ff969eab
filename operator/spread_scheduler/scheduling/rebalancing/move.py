"""One move, from its start to its end. Its next step follows from what the cache shows.

    surge:  detach ──▶ the replacement is Ready ──▶ evict ──▶ moved
                 └──▶ anything goes wrong ──▶ reattach ──▶ undone
    evict:  evict ──▶ the replacement is Ready ──▶ moved
                └──▶ it is not Ready in time, or is no better placed ──▶ failed

Every write can be repeated. A detached pod that no move of this leader knows is *adopted*: it is
evicted if its ReplicaSet has all its replicas Ready, and otherwise reattached.
"""

from dataclasses import dataclass
from typing import Literal

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.controller import Controller
from spread_scheduler.model.detachment import Detachment
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.revision import TEMPLATE_HASH
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.rebalancing.planner import Move
from spread_scheduler.spread.moves import mended_level
from spread_scheduler.spread.workloads import Owner, Workload, pods_of

# For our own write to show in the watch, and for the controller to make a replacement.
PATIENCE = 30.0

Write = Literal["start", "evict", "reattach"]
Result = Literal["moved", "undone", "failed", "refused", "abandoned"]


@dataclass(frozen=True, slots=True)
class Regarding:
    """The workload as its owner knows it: the Deployment, if there is one."""

    kind: str
    namespace: str
    name: str
    uid: str


@dataclass(eq=False)
class ActiveMove:
    plan: Move
    owner: Owner
    regarding: Regarding
    detachment: Detachment | None  # None with the method evict
    controllers: list[Controller]  # as they were at the start; none if the move was adopted
    others: set[str]  # the uids of the workload's other pods
    started: float
    writing: bool = False  # a MoveWrite is in flight
    not_before: float = 0.0
    write_errors: int = 0
    begun: bool = False  # the start was sent, and may have been applied
    seen_detached: bool = False
    eviction_sent: bool = False
    replacement: str = ""  # its uid
    ready_since: float | None = None
    trouble: str = ""  # why it is being undone
    to_blame: bool = False  # whether the trouble counts against the workload and the target
    ended: tuple[Result, str] | None = None

    @property
    def adopted(self) -> bool:
        return not self.controllers

    def give_up(self, why: str, to_blame: bool = True) -> None:
        if not self.trouble:
            self.trouble, self.to_blame = why, to_blame

    def next_step(self, cluster: Cluster, settings: Settings, now: float) -> Write | None:
        """The write to make now, if any. Sets `ended` once the move is over."""
        if not self.begun:
            return "start"
        old = cluster.placed.get(self.plan.pod.uid)
        is_leaving = old is None or old.terminating
        if self.detachment is None:
            self._follow_eviction(is_leaving, cluster, settings, now)
        elif old is None or is_leaving:
            self.ended = self._end_of_old_pod(old)
        elif old.label_set.owner is None and TEMPLATE_HASH not in old.label_set.labels:
            self.seen_detached = True
            self.give_up("its Deployment was deleted and the pods were kept", to_blame=False)
            return "reattach"
        elif not old.detached:
            if self.trouble and self.seen_detached:
                self.ended = "undone", self.trouble
            elif self.seen_detached:
                self.ended = "abandoned", "somebody else reattached the pod"
            elif now > self.started + PATIENCE:
                self.ended = "abandoned", "the pod was never detached"
        else:
            self.seen_detached = True
            if old.protection or old.rebalance not in (None, "surge", "evict"):
                self.give_up("the pod was annotated to stay meanwhile", to_blame=False)
            may_finish = self._judge(cluster, settings, now)
            return "reattach" if self.trouble else "evict" if may_finish else None
        return None

    def _end_of_old_pod(self, old: Pod | None) -> tuple[Result, str]:
        if self.trouble and (old is None or not old.detached):  # its ReplicaSet then removed it
            return "undone", self.trouble
        if self.eviction_sent:
            return "moved", ""
        return "abandoned", "somebody else deleted the pod"

    def _follow_eviction(
        self, is_leaving: bool, cluster: Cluster, settings: Settings, now: float
    ) -> None:
        if not is_leaving:
            if now > self.started + PATIENCE:
                self.ended = "abandoned", "the pod was never evicted"
        elif self._judge(cluster, settings, now):
            self.ended = "moved", ""
        elif self.trouble:
            self.ended = "failed" if self.to_blame else "abandoned", self.trouble

    def _judge(self, cluster: Cluster, settings: Settings, now: float) -> bool:
        """Whether the workload has all its replicas Ready again. Gives up if it never will."""
        pods = list(pods_of(self.owner, cluster))
        if self.adopted:
            return self._judge_adopted(pods, cluster, settings)
        current = [cluster.workloads.get((c.kind, c.namespace, c.name)) for c in self.controllers]
        pairs = zip(current, self.controllers, strict=True)
        if any(not new or (new.uid, new.generation) != (c.uid, c.generation) for new, c in pairs):
            self.give_up("the workload was changed meanwhile", to_blame=False)
        elif not self.others <= {pod.uid for pod in pods}:
            self.give_up("another of its pods went meanwhile", to_blame=False)
        elif current[0] and current[0].cannot_create:
            self.give_up(f"the replacement was refused: {current[0].cannot_create}")
        elif self.detachment and not self.replacement and now > self.started + PATIENCE:
            self.give_up("no replacement was created")

        new = cluster.bound(self.replacement)
        if new and not new.terminating:
            if not self._is_better_placed(new, pods, cluster, settings):
                self.give_up(f"the replacement landed on {new.node_name}, which is no more even")
        elif self.replacement and self.replacement not in cluster.pending:
            self.give_up("the replacement failed or was deleted")
        all_ready = new is not None and all(pod.ready for pod in pods)
        if not all_ready:
            self.ready_since = None
        elif self.ready_since is None:
            self.ready_since = now
        wait = self.controllers[0].min_ready_seconds
        if now > self.started + settings.rebalance.ready_seconds + wait:
            late = (
                "the old pod could not be evicted" if all_ready else "the replicas were not Ready"
            )
            self.give_up(f"{late} within {settings.rebalance.ready_seconds} s")
        return not self.trouble and self.ready_since is not None and now >= self.ready_since + wait

    def _is_better_placed(
        self, new: Pod, pods: list[Pod], cluster: Cluster, settings: Settings
    ) -> bool:
        old, nodes = self.plan.pod, cluster.nodes
        if new.node_name == self.plan.target or old.node_name not in nodes.by_name:
            return True
        if new.node_name not in nodes.by_name:
            return False
        before = [p for p in (*pods, old) if p.uid != new.uid and p.node_name in nodes.by_name]
        rows = nodes.row_of[old.node_name], nodes.row_of[new.node_name]
        return mended_level(Workload(before, cluster, settings), *rows) is not None

    def _judge_adopted(self, pods: list[Pod], cluster: Cluster, settings: Settings) -> bool:
        assert self.detachment is not None
        key = "ReplicaSet", self.owner.namespace, self.detachment.replica_set
        replica_set = cluster.workloads.get(key)
        if not settings.rebalance.enabled:
            self.give_up("rebalancing is off", to_blame=False)
        elif (
            replica_set is None
            or replica_set.min_ready_seconds  # we have not seen since when they are Ready
            or sum(pod.ready for pod in pods) < replica_set.replicas
            or self.write_errors
        ):
            self.give_up("the leader changed in the middle of it", to_blame=False)
        return not self.trouble


@dataclass(frozen=True, slots=True)
class MoveWrite:
    """Make this write, and then call `Rebalancer.written` or `write_failed`.

    `start` first asks for an eviction as a dry run, and then detaches the pod or evicts it.
    """

    move: ActiveMove
    write: Write


@dataclass(frozen=True, slots=True)
class MoveEnded:
    """Only the workload's owner needs to be told. A refusal can come before there is any move."""

    regarding: Regarding
    result: Result
    why: str
    plan: Move | None = None
