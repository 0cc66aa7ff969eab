"""The pod that is being placed, with what several rules need to know of it, worked out once."""

from functools import cached_property
from typing import get_args

import numpy as np

from spread_scheduler.cache.arrays import Amounts, Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.provisioning import VolumePlan
from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS, SPREAD_SELECTORS, Pod
from spread_scheduler.model.selectors import PodSelector, owned_by
from spread_scheduler.model.settings import AntiAffinityTerms, Settings, SpreadSelectors
from spread_scheduler.model.storage import Claim
from spread_scheduler.model.template import Constraint

_POD_INDEX = "apps.kubernetes.io/pod-index"
_TERM_MODES = get_args(AntiAffinityTerms)
_SELECTOR_MODES = get_args(SpreadSelectors)


class CycleState:
    """Valid only while the cluster does not change."""

    def __init__(self, pod: Pod, cluster: Cluster, settings: Settings) -> None:
        self.pod = pod
        self.template = pod.template
        self.settings = settings
        self._cluster = cluster
        self.complaints: list[str] = []
        self.anti_affinity_terms = self._mode(
            ANTI_AFFINITY_TERMS,
            pod.anti_affinity_terms,
            _TERM_MODES,
            setting=settings.anti_affinity_terms,
            cautious="any",
        )
        self.spread_selectors = self._mode(
            SPREAD_SELECTORS,
            pod.spread_selectors,
            _SELECTOR_MODES,
            setting=settings.spread_selectors,
            cautious="all",
        )

    def _mode(
        self,
        annotation: str,
        value: str | None,
        allowed: tuple[str, ...],
        setting: str,
        cautious: str,
    ) -> str:
        if value is None or value in allowed:
            return value or setting
        self.complaints.append(
            f"The annotation {annotation} cannot be {value[:64]!r}; allowed: "
            f"{', '.join(allowed)}. Using {cautious}."
        )
        return cautious

    def selected_by(self, selector: PodSelector) -> bool:
        label_set = self.pod.label_set
        return selector.selects(label_set.namespace, label_set.labels, self._cluster.namespaces)

    @cached_property
    def services(self) -> list[PodSelector]:
        """By name. A Service made for this one pod would leave it without siblings."""
        return [
            selector
            for selector in self._cluster.services.of(self.pod.label_set).values()
            if not any(r.key == _POD_INDEX or self.pod.name in r.values for r in selector.labels)
        ]

    @cached_property
    def siblings(self) -> Numbers | None:
        if self.spread_selectors == "none":
            return None
        label_set = self.pod.label_set
        selectors = [*self.services, *self._cluster.controllers.of(label_set).values()]
        if label_set.owner:
            selectors.append(owned_by(label_set.namespace, label_set.owner.uid))
        return self._count(selectors, needs_all=self.spread_selectors == "all")

    @cached_property
    def siblings_by_zone(self) -> Numbers | None:
        return None if self.siblings is None else self._cluster.nodes.zones.totals(self.siblings)

    @cached_property
    def group(self) -> Numbers | None:
        """The pods of any revision that one of its Services or anti-affinity terms selects."""
        if self.spread_selectors == "none":
            return None
        preferred = (term for term in self.template.preferred_terms if term.weight < 0)
        repelled = [term.pods for term in (*self.template.anti_affinity, *preferred)]
        return self._count(self.services + repelled, needs_all=False)

    def _count(self, selectors: list[PodSelector], needs_all: bool) -> Numbers | None:
        distinct = tuple(dict.fromkeys(selectors))
        pods = PodSet(distinct, needs_all or len(distinct) == 1)
        return self._cluster.count(pods) if distinct else None

    @cached_property
    def free_ranks(self) -> list[int] | None:
        """By zone, the rank that the pod would take there. None for a pod that takes no rank."""
        owner = self.pod.label_set.owner
        wanted = self.settings.even_scale_down and self.spread_selectors != "none"
        own_cost = self.pod.has_deletion_cost and self.pod.rank is None  # ours come with a rank
        if not wanted or not owner or owner.kind != "ReplicaSet" or own_cost:
            return None
        return self._cluster.ranks.lowest_free(self.pod.namespace, owner.uid)

    @cached_property
    def breaks_a_term(self) -> Mask:
        """The nodes that one of its required anti-affinity terms, taken alone, rules out."""
        broken = np.zeros(self._cluster.nodes.size, np.bool_)
        for term in self.template.anti_affinity:
            broken |= self._cluster.count_around(term) > 0
        return broken

    @property
    def uses_all_terms(self) -> bool:
        """With one term the two readings of anti-affinity are the same."""
        return self.anti_affinity_terms == "all" and len(self.template.anti_affinity) > 1

    @cached_property
    def nominated_pods(self) -> list[Pod]:
        """The pods nominated to a node that this one must leave room for, as if they were there."""
        cluster = self._cluster
        return [
            cluster.pending[uid].on(node_name)
            for uid, node_name in cluster.nominations.items()
            if uid != self.pod.uid
            and uid not in cluster.placed
            and node_name in cluster.nodes.by_name
            and cluster.pending[uid].priority >= self.pod.priority
        ]

    @cached_property
    def claims(self) -> list[Claim]:
        return self._cluster.storage.claims_of(self.pod)

    @cached_property
    def volume_plan(self) -> VolumePlan | None:
        unbound = [claim for claim in self.claims if not claim.bound]
        return VolumePlan(unbound, self._cluster) if unbound else None

    def free(self, resource: str) -> Amounts:
        nodes = self._cluster.nodes
        free = nodes.allocatable.read(resource) - self._cluster.requested.total.read(resource)
        for nominated in self.nominated_pods:
            free[nodes.row_of[nominated.node_name]] -= nominated.template.requests.get(resource, 0)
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
