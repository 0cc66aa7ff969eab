"""The pods that belong together, the levels that they are spread over, and how even they are.

Placement, ranks, moves, events, metrics and the commands all ask a SpreadGroup.
"""

from collections.abc import Hashable, Iterable
from typing import get_args

import numpy as np
from propcache.api import cached_property

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.model.annotations import choice, label_keys, shares_in
from spread_scheduler.model.gate import value_in
from spread_scheduler.model.node import ZONE_LABEL, canonical
from spread_scheduler.model.offers import Offer, listed
from spread_scheduler.model.pod import SPREAD_OVER, SPREAD_SELECTORS, Pod
from spread_scheduler.model.selectors import (
    OWNER,
    REVISION_OF,
    PodSelector,
    Requirement,
    in_namespace,
    owned_by,
)
from spread_scheduler.model.settings import MAX_LEVELS, Settings, SpreadSelectors
from spread_scheduler.model.shares import OTHERS, Shares
from spread_scheduler.model.template import Constraint, Term
from spread_scheduler.spread.evenness import Eligible, LevelSpread
from spread_scheduler.spread.levels import (
    Level,
    WithinValues,
    joined_keys,
    levels_of,
    with_shares,
    within_values,
)
from spread_scheduler.spread.ties import grouped_by, own_rules

_POD_INDEX = "apps.kubernetes.io/pod-index"
_SELECTOR_MODES = get_args(SpreadSelectors)


def pod_set(selectors: list[PodSelector], needs_all: bool) -> PodSet | None:
    distinct = tuple(dict.fromkeys(selectors))
    return PodSet(distinct, needs_all or len(distinct) == 1) if distinct else None


class SpreadGroup:
    """The group of one pod, which need not be placed. Valid while the cluster does not change."""

    def __init__(self, pod: Pod, cluster: Cluster, settings: Settings) -> None:
        self.pod = pod
        self.cluster = cluster
        self.settings = settings
        self.complaints: list[str] = []  # about the pod's annotations
        self.selectors: str = settings.spread_selectors
        if (given := pod.spread_selectors) is not None:
            self.selectors = choice(
                SPREAD_SELECTORS, given, _SELECTOR_MODES, "all", self.complaints
            )
        listed = label_keys(SPREAD_OVER, pod.spread_over, self.complaints)
        self.annotated_keys = tuple(dict.fromkeys(map(canonical, listed)))
        own_shares = shares_in(pod.shares, self.complaints)
        self.has_own_shares = own_shares is not None
        self.shares = settings.parsed_shares if own_shares is None else own_shares
        self.grouped_by = grouped_by(pod, self.complaints)
        self._totals: dict[Level, Numbers] = {}

    # The members.

    @property
    def owner_kind(self) -> str:
        owner = self.pod.label_set.owner
        return owner.kind if owner else ""

    def selects_the_pod(self, selector: PodSelector) -> bool:
        label_set = self.pod.label_set
        return selector.selects(label_set.namespace, label_set.labels, self.cluster.namespaces)

    @cached_property
    def services(self) -> list[PodSelector]:
        """By name. A Service made for this one pod would leave it without siblings."""
        return [
            selector
            for selector in self.cluster.services.of(self.pod.label_set).values()
            if not any(r.key == _POD_INDEX or self.pod.name in r.values for r in selector.labels)
        ]

    @cached_property
    def siblings(self) -> PodSet | None:
        """The pods that match all of the pod's Services and controllers, or any."""
        if self.selectors == "none":
            return None
        label_set = self.pod.label_set
        selectors = [*self.services, *self.cluster.controllers.of(label_set).values()]
        if label_set.owner:
            selectors.append(owned_by(label_set.namespace, label_set.owner.uid))
        return pod_set(selectors, needs_all=self.selectors == "all")

    @cached_property
    def members(self) -> PodSet | None:
        """The pods that its annotation groups it with; else its controller's, whatever labels
        they have been given since; else its siblings."""
        namespace, owner = self.pod.namespace, self.pod.label_set.owner
        if self.grouped_by and (name := self._revision_of) and owner:
            strangers = Requirement(REVISION_OF, "NotIn", frozenset([name]))
            others = in_namespace(namespace, (*self.grouped_by.labels, strangers))
            return PodSet((others, owned_by(namespace, owner.uid)), needs_all=False)
        if self.grouped_by:
            return PodSet((self.grouped_by,))
        if owner and self.selectors == "all":
            return PodSet((owned_by(self.pod.namespace, owner.uid),))
        return self.siblings

    @cached_property
    def pods(self) -> list[Pod]:
        """The members that are placed on a known node, and are not terminating."""
        found = self.cluster.counts.members(self.members) if self.members else ()
        return [pod for pod in found if pod.node_name in self.cluster.nodes.by_name]

    @cached_property
    def waiting(self) -> list[Pod]:
        """The other members that have no node yet, of the same controller or annotated group."""
        cluster, selector = self.cluster, self.grouped_by
        pods: Iterable[Pod] = cluster.waiting_with(self.pod).values()
        if selector:
            pods = (
                pod
                for pod in cluster.pending.values()
                if not (pod.terminating or pod.uid in cluster.placed)
                and selector.selects(pod.namespace, pod.label_set.labels, cluster.namespaces)
            )
        return [pod for pod in pods if pod.uid != self.pod.uid]

    @property
    def number_waiting(self) -> int:
        """Each pod of a backlog asks, so this does not go through a controller's pods."""
        if self.grouped_by:
            return len(self.waiting)
        of_its_controller = self.cluster.waiting_with(self.pod)
        return len(of_its_controller) - (self.pod.uid in of_its_controller)

    @cached_property
    def per_node(self) -> Numbers | None:
        return None if self.members is None else self.cluster.count(self.members)

    @property
    def _revision_of(self) -> str:
        return self.pod.label_set.labels.get(REVISION_OF, "")

    def count_without_other_revisions(self, selector: PodSelector) -> Numbers:
        """By node, the pods that it selects, whoever owns them. Counting the revision that is
        being replaced would make a rollout end uneven."""
        selected, labels = self.cluster.count(PodSet((selector,))), self.pod.label_set.labels
        if not self._revision_of:
            return selected
        others = (
            Requirement(REVISION_OF, "In", frozenset([self._revision_of])),
            Requirement(OWNER, "NotIn", frozenset([labels.get(OWNER, "")])),
        )
        both = PodSet((selector, in_namespace(self.pod.namespace, others)))
        return selected - self.cluster.count(both)

    def totals(self, level: Level) -> Numbers:
        """By domain, the members in it."""
        if level not in self._totals:
            per_node = self.per_node
            self._totals[level] = (
                np.zeros(level.size) if per_node is None else level.totals(per_node)
            )
        return self._totals[level]

    # The levels.

    @cached_property
    def own_rules(self) -> dict[Constraint | Term, None]:
        return dict.fromkeys(own_rules(self.pod, self.cluster.namespaces))

    @cached_property
    def spec_keys(self) -> tuple[str, ...]:
        """The keys over which the pod's spec asks to be spread."""
        keys = (canonical(rule.topology_key) for rule in self.own_rules)
        return tuple(dict.fromkeys(keys))[:MAX_LEVELS]

    @property
    def named_keys(self) -> tuple[str, ...]:
        """The keys over which the pod itself asks to be spread."""
        return self.annotated_keys or self.spec_keys

    @property
    def spreads_first(self) -> bool:
        """Whether all of the levels outrank the pod's preferences."""
        return self.settings.spread_first or bool(self.annotated_keys)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """The most important first, and never none. Some may not divide the nodes at all."""
        nodes, settings = self.cluster.nodes, self.settings
        keys = self.annotated_keys or nodes.memo(
            ("keys", settings.spread_over, settings.service_anti_affinity_label, self.named_keys),
            lambda: joined_keys(settings, self.named_keys, nodes),
        )
        known = tuple(each for each in self.shares if self._is_known(each.key))
        return self.levels_of(with_shares(keys, known) if known else keys)

    def levels_of(self, keys: tuple[str | Shares, ...]) -> tuple[Level, ...]:
        return levels_of(keys, self.cluster.nodes, self.settings.autoscaling.zones)

    def _is_known(self, key: str) -> bool:
        nodes = self.cluster.nodes
        return bool(self.levels_of((key,))[0].width) or any(key in o.values for o in nodes.offers)

    def level(self, key: str) -> Level:
        """One of its levels; or any other label, taken as if it were the only level."""
        own = (level for level in self.levels if level.key == canonical(key))
        return next(own, None) or self.levels_of((canonical(key),))[0]

    @property
    def zone_level(self) -> Level:
        """Zones over the whole cluster, wherever they stand among the levels."""
        return self.levels_of((ZONE_LABEL,))[0]

    @cached_property
    def within_values(self) -> WithinValues | None:
        """With shares, each value's pods are spread over the first of the other levels."""
        by_value = next((level for level in self.levels if level.shares), None)
        others = (each for each in self.levels if each.divides and not each.shares)
        if by_value is None or (by_zone := next(others, None)) is None or by_zone.is_host:
            return None
        return within_values(by_value, by_zone, self.cluster.nodes)

    def given_domain(self, level: Level) -> int | None:
        """The value that the autoscaler was told to buy for the pod, while that is due one of the
        pods that wait."""
        value = value_in(self.pod.added_preference, level.key) if level.shares else None
        if value is None or (domain := level.domain_of(value)) is None:
            return None
        counts = self.totals(level)
        ahead = level.turn(domain, int(counts[domain])) - counts.sum()
        return domain if ahead <= 0 or ahead <= self.number_waiting else None

    @property
    def unknown_keys(self) -> list[str]:
        """The levels, and the keys with shares, whose label no node has."""
        keys = [level.key for level in self.levels if not level.width]
        return keys + [each.key for each in self.shares if not self._is_known(each.key)]

    @cached_property
    def strict_levels(self) -> list[Level]:
        """The levels on which unevenness is worth a warning, or a move.

        Full nodes and node autoscalers make pods share hosts all the time. So the host counts only
        if the pod asks for it, or if no other level has two domains that the pod could run in.
        """
        wide = [
            level
            for level in self.levels
            if max(self.eligible(level).per_parent.values(), default=0) > 1
        ]
        return [
            level for level in wide if not level.is_host or level.key in self.named_keys
        ] or wide

    def last_resorts(self, level: Level) -> Mask | None:
        """The nodes that lack this level's label, and the key of a ScheduleAnyway constraint.

        kube-scheduler gives such a node the lowest score. Taken for a domain, one stray node would
        get as many replicas as a whole zone. None if there is no such node.
        """
        nodes = self.cluster.nodes

        def find() -> Mask | None:
            topologies = map(nodes.topology, self._wished_keys)
            lacking = [~each.labelled for each in topologies if each.labelled.any()]
            found: Mask = np.any(lacking, axis=0) & level.unlabelled & nodes.present
            return found if found.any() else None

        about = "last resorts", level, self._wished_keys
        return nodes.memo(about, find) if self._wished_keys else None

    def eligible_nodes(self, level: Level) -> Mask:
        """The nodes that the pod could be spread over, if they had room and were healthy."""
        nodes, template = self.cluster.nodes, self.pod.template
        tainted = nodes.tainted(template.tolerations, lasting=True)
        eligible = nodes.matching(template.node_affinity) & ~tainted
        for key in self._required_keys:
            eligible &= nodes.topology(key).labelled
        last = self.last_resorts(level)
        return eligible if last is None else eligible & ~last

    @cached_property
    def eligibility(self) -> Hashable:
        """All that `eligible_nodes` reads of the pod."""
        template = self.pod.template
        return template.node_affinity, template.tolerations, self._required_keys, self._wished_keys

    @cached_property
    def _wished_keys(self) -> tuple[str, ...]:
        return tuple(constraint.topology_key for constraint in self.pod.template.soft_spread)

    @cached_property
    def _required_keys(self) -> tuple[str, ...]:
        """A DoNotSchedule constraint refuses the nodes that lack its key."""
        return tuple(constraint.topology_key for constraint in self.pod.template.hard_spread)

    def eligible(self, level: Level) -> Eligible:
        return self.cluster.nodes.memo(
            ("eligible", level, self.eligibility),
            lambda: Eligible(
                level, level.holding(self.eligible_nodes(level)) | self.to_be_had(level)
            ),
        )

    def to_be_had(self, level: Level) -> Mask:
        """By domain, those that count even while they have no node for the pod."""
        offers = [*self.cluster.nodes.offers, listed(self.settings.autoscaling.zones)]
        if not level.shares:
            return self.offered(level, offers if level.is_zone else [])
        # A value keeps its share when its nodes are taken away, unless the pod rules it out.
        pairs = zip(level.shares.values, level.shares.weights, level.shares.minimums, strict=True)
        due = frozenset(value for value, *numbers in pairs if any(numbers) and value != OTHERS)
        return self.offered(level, [Offer({level.key: due}, may_have_any_label=True)])

    def offered(self, level: Level, offers: Iterable[Offer]) -> Mask:
        """By domain, whether one of these would suit the pod there."""
        template, by_domain = self.pod.template, np.zeros(level.size, np.bool_)
        for offer in offers:
            for value in offer.values.get(level.key, ()):
                if (domain := level.domain_of(value)) is not None and not by_domain[domain]:
                    there = offer.narrowed(level.key, value)
                    by_domain[domain] = there.suits(template.node_affinity, template.tolerations)
        return by_domain

    # How even it is.

    @cached_property
    def rows(self) -> list[int]:
        """The node of each of `pods`."""
        return [self.cluster.nodes.row_of[pod.node_name] for pod in self.pods]

    def spread(self, level: Level) -> LevelSpread:
        """Its counts, its skew and its short domains on one level."""
        return LevelSpread(level, self.eligible(level), self.rows)

    @cached_property
    def spreads(self) -> list[LevelSpread]:
        """One for each level that divides the nodes, the most important first."""
        return [self.spread(level) for level in self.levels if level.divides]

    @property
    def main_spread(self) -> LevelSpread:
        """That of the first level that has two domains, or else of the first level."""
        wide = (spread for spread in self.spreads if spread.has_two_domains)
        return next(wide, None) or self.spread(self.levels[0])

    @property
    def uneven(self) -> list[LevelSpread]:
        """The strict levels that are not even."""
        return [s for s in self.spreads if not s.is_even and s.level in self.strict_levels]
