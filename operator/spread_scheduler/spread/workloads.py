"""The SpreadGroup of each controller among some pods: for reports, metrics and moves."""

from collections.abc import Hashable, Iterable, Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from propcache.api import cached_property

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import OWNER, owned_by
from spread_scheduler.model.settings import Settings
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.wishes import Wishes

# Their pods belong to one node each, so there is nothing to even out.
PINNED_OWNERS = ("DaemonSet", "Node")
_DEFAULTS = Settings()


class Owner(NamedTuple):
    """A controller, as its pods name it."""

    namespace: str
    uid: str


class Workload(SpreadGroup):
    """One controller's pods, with the levels of the newest. Each revision of a Deployment is a
    ReplicaSet, and so a workload, of its own."""

    def __init__(self, pods: list[Pod], cluster: Cluster, settings: Settings) -> None:
        """`pods` are on known nodes, and there is at least one."""
        super().__init__(max(pods, key=lambda pod: pod.created), cluster, settings)
        owner = self.pod.label_set.owner
        assert owner is not None
        self.pods = pods
        self.namespace, self.kind, self.name = self.pod.namespace, owner.kind, owner.name

    @property
    def has_pods_of_ours(self) -> bool:
        return any(pod.is_for(self.settings) for pod in self.pods)

    @cached_property
    def _pools(self) -> list[SpreadGroup]:
        """One pod for each set of nodes that its pods are confined to, as by a webhook."""
        by_template = {pod.template: pod for pod in self.pods}
        groups = (SpreadGroup(pod, self.cluster, self.settings) for pod in by_template.values())
        return list({group.eligibility: group for group in groups}.values())

    def eligible_nodes(self, level: Level) -> Mask:
        return reduce(or_, (pool.eligible_nodes(level) for pool in self._pools))

    @cached_property
    def eligibility(self) -> Hashable:
        each = [pool.eligibility for pool in self._pools]
        return each[0] if len(each) == 1 else frozenset(each)

    @cached_property
    def _own_levels(self) -> tuple[Level, ...]:
        """Soft anti-affinity by host alone, for one, compares the hosts of all zones."""
        wishes = [wish.level for wish in Wishes(self).spreading if not wish.slack]
        keys = tuple({level.key: None for level in wishes if not level.shares})
        with_shares = (level for level in self.levels if level.shares)
        return (*with_shares, *(self.levels_of(keys) if keys else ()))

    @cached_property
    def spreads_in_order(self) -> list[LevelSpread]:
        """As they outrank each other: first those that its pods ask for, then the other levels."""
        own = [self.spread(level) for level in self._own_levels if level.divides]
        return own + [spread for spread in self.spreads if spread.level not in self._own_levels]

    @cached_property
    def to_even_out(self) -> list[LevelSpread]:
        """Those of them that are uneven, and worth a move."""
        worth = *self._own_levels, *self.strict_levels
        return [each for each in self.spreads_in_order if each.level in worth and not each.is_even]

    @property
    def loss_share(self) -> float:
        """The share of its pods that would go with one domain of its first level."""
        return max(self.main_spread.held.values()) / len(self.pods)


def owner_of(pod: Pod) -> Owner:
    return Owner(pod.namespace, pod.label_set.labels.get(OWNER, ""))


def pods_of(owner: Owner, cluster: Cluster) -> Iterator[Pod]:
    """Those that are placed and not terminating."""
    return cluster.counts.members(PodSet((owned_by(*owner),)))


def workload_of(owner: Owner, cluster: Cluster, settings: Settings) -> Workload | None:
    return next(workloads(cluster, pods_of(owner, cluster), settings), None)


def workloads(
    cluster: Cluster, pods: Iterable[Pod], settings: Settings = _DEFAULTS
) -> Iterator[Workload]:
    """Of those among these placed pods that have an owner and are not on their way out."""
    by_owner: dict[str, list[Pod]] = {}
    for pod in pods:
        owner = pod.label_set.owner
        if owner and not (pod.terminating or pod.detached) and owner.kind not in PINNED_OWNERS:
            by_owner.setdefault(owner.uid, []).append(pod)
    for owned in by_owner.values():
        if present := [pod for pod in owned if pod.node_name in cluster.nodes.by_name]:
            yield Workload(present, cluster, settings)
