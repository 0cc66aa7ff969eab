"""The pod that is being placed, with what several rules need to know of it, worked out once."""

from collections.abc import Callable
from typing import get_args

import numpy as np
from propcache.api import cached_property

from spread_scheduler.cache.arrays import Amounts, Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.provisioning import VolumePlan
from spread_scheduler.model.annotations import choice
from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS, Pod
from spread_scheduler.model.selectors import PodSelector
from spread_scheduler.model.settings import AntiAffinityTerms, Settings
from spread_scheduler.model.storage import Claim
from spread_scheduler.model.template import Constraint
from spread_scheduler.spread.absent import absent_members
from spread_scheduler.spread.foresight import Foresight
from spread_scheduler.spread.group import SpreadGroup, pod_set
from spread_scheduler.spread.ordinals import OrdinalPlan, goes_by_ordinal
from spread_scheduler.spread.ranks import RemovalOrder, takes_a_rank
from spread_scheduler.spread.wishes import Wishes

_TERM_MODES = get_args(AntiAffinityTerms)


def _are_equal(one: Numbers | None, other: Numbers | None) -> bool:
    return one is other or (one is not None and other is not None and bool((one == other).all()))


class CycleState:
    """Valid only while the cluster does not change. To score nodes it needs `preference`, which
    sums the pod's preferences by node."""

    def __init__(
        self,
        pod: Pod,
        cluster: Cluster,
        settings: Settings,
        preference: "Callable[[CycleState], Numbers] | None" = None,
    ) -> None:
        self._preference = preference
        self.pod = pod
        self.template = pod.template
        self.settings = settings
        self._cluster = cluster
        self.spread_group = SpreadGroup(pod, cluster, settings)
        self.wishes = Wishes(self.spread_group)
        self.selected_by = self.spread_group.selects_the_pod
        self.complaints: list[str] = []  # about the pod's annotations
        self.anti_affinity_terms: str = settings.anti_affinity_terms
        if (given := pod.anti_affinity_terms) is not None:
            self.anti_affinity_terms = choice(
                ANTI_AFFINITY_TERMS, given, _TERM_MODES, "any", self.complaints
            )
        self.complaints += self.spread_group.complaints
        self._ordinal_plan: OrdinalPlan | None = None

    @cached_property
    def wider_group(self) -> Numbers | None:
        """The pods of any revision that one of its Services, anti-affinity terms or own soft
        constraints selects."""
        if self.spread_group.selectors == "none":
            return None
        preferred = (term for term in self.template.preferred_terms if term.weight < 0)
        repelled = [term.pods for term in (*self.template.anti_affinity, *preferred)]
        repelled += [c.pods for c in self.template.soft_spread if c in self.spread_group.own_rules]
        pods = pod_set(self.spread_group.services + repelled, needs_all=False)
        if pods is None:
            return None
        counts = self._cluster.count(pods)
        return counts if self.absent_members is None else counts + self.absent_members

    @cached_property
    def group_is_the_members(self) -> bool:
        """As outside rollouts, where a Service selects one workload."""
        return _are_equal(self.wider_group, self.spread_group.per_node)

    @property
    def siblings_are_the_members(self) -> bool:
        siblings = self.spread_group.siblings
        per_node = None if siblings is None else self._cluster.count(siblings)
        return _are_equal(per_node, self.spread_group.per_node)

    @cached_property
    def removal_order(self) -> RemovalOrder | None:
        """None for a pod that takes no rank."""
        ranked = takes_a_rank(self.spread_group) and not self.pod.has_foreign_cost
        return RemovalOrder(self.wishes) if ranked else None

    def ordinal_plan(self, fits: Mask) -> OrdinalPlan | None:
        """None unless it is a StatefulSet's pod that comes out of order."""
        if self._ordinal_plan is None and goes_by_ordinal(self.spread_group):
            self._ordinal_plan = OrdinalPlan(self.wishes, fits, self._foresight)
        return self._ordinal_plan if self._ordinal_plan and self._ordinal_plan.matters else None

    def _foresight(self) -> Foresight:
        assert self._preference is not None
        room = [self.free(name) // amount for name, amount in self.template.requests.items()]
        return Foresight(self.wishes, self._preference(self), np.min(room, axis=0).clip(0) * 1.0)

    @cached_property
    def absent_members(self) -> Numbers | None:
        """They matter only to a pod whose own volumes have yet to tie it down."""
        return absent_members(self.spread_group) if self.pod.mounts and self.volume_plan else None

    def expected_pods(self, fits: Mask) -> Numbers | None:
        """By node, how its siblings will change: as the absent return, or lower ordinals come."""
        plan = self.ordinal_plan(fits) if self.absent_members is None else None
        return self.absent_members if plan is None else plan.provisional

    @cached_property
    def breaks_a_term(self) -> Mask:
        """The nodes that one of its required anti-affinity terms, taken alone, rules out."""
        broken = np.zeros(self._cluster.nodes.size, np.bool_)
        for key, pods in self.repelled_by_key.items():
            broken |= self._cluster.nodes.topology(key).around(self._cluster.count(pods)) > 0
        return broken

    @cached_property
    def repelled_by_key(self) -> dict[str, PodSet]:
        """For each topology key that a node has, the pods that any one required term repels."""
        by_key: dict[str, list[PodSelector]] = {}
        for term in self.template.anti_affinity:
            if self._cluster.nodes.has_label(term.topology_key):
                by_key.setdefault(term.topology_key, []).append(term.pods)
        return {
            key: PodSet(tuple(selectors), len(selectors) == 1, with_terminating=True)
            for key, selectors in by_key.items()
        }

    @property
    def uses_all_terms(self) -> bool:
        """With one term the two readings of anti-affinity are the same."""
        return self.anti_affinity_terms == "all" and len(self.template.anti_affinity) > 1

    @cached_property
    def avoided(self) -> Mask | None:
        """The nodes that have just failed its workload, if there are any."""
        nodes = self._cluster.nodes
        names = [name for name in self._cluster.failures.avoided(self.pod) if name in nodes.by_name]
        heeded = names and self.settings.weights.get("RecentFailures") != 0
        return nodes.mask_of(nodes.row_of[name] for name in names) if heeded else None

    @cached_property
    def claims(self) -> list[Claim]:
        return self._cluster.storage.claims_of(self.pod)

    @cached_property
    def volume_plan(self) -> VolumePlan | None:
        unbound = [claim for claim in self.claims if not claim.bound]
        return VolumePlan(unbound, self._cluster) if unbound else None

    def free(self, resource: str) -> Amounts:
        """Less what is kept for nominated pods."""
        nodes = self._cluster.nodes
        free = nodes.allocatable.read(resource) - self._cluster.requested.total.read(resource)
        if self._cluster.nominated:
            self._cluster.nominated.subtract_requests(free, resource, self.pod)
        return free

    def keyed_for(self, constraints: tuple[Constraint, ...]) -> Mask:
        """The nodes that have the topology key of every one of these constraints."""
        nodes = self._cluster.nodes
        keys = tuple(constraint.topology_key for constraint in constraints)
        keyed: Mask = nodes.memo(
            ("keyed", keys),
            lambda: np.logical_and.reduce([nodes.topology(key).labelled for key in keys]),
        )
        return keyed

    def spread(self, constraint: Constraint, keyed: Mask) -> tuple[Mask, Numbers]:
        """The nodes that count for a constraint and, by domain, the matching pods on them."""
        nodes = self._cluster.nodes
        counted = keyed
        if constraint.honours_affinity:
            counted = counted & nodes.matching(self.template.node_affinity)
        if constraint.honours_taints:
            counted = counted & ~nodes.tainted(self.template.tolerations)
        topology = nodes.topology(constraint.topology_key)
        if not constraint.pods.labels:  # kube-scheduler counts no pod for an empty selector
            return counted, np.zeros(topology.size)
        return counted, topology.totals(self._cluster.count(PodSet((constraint.pods,))) * counted)
