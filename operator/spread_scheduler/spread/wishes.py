"""What a pod's own spec asks for, which outranks the levels that the settings add.

First comes its own spreading, then its preferences, and then those levels. Placement, the order of
removal and moves all follow that order.
"""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.model.node import canonical
from spread_scheduler.model.selectors import PodSelector
from spread_scheduler.model.template import Constraint, Term
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level


class Source(Enum):
    ANNOTATION = auto()
    SHARES = auto()
    HARD_CONSTRAINT = auto()
    SOFT_CONSTRAINT = auto()
    ANTI_AFFINITY = auto()
    SETTINGS = auto()


class Spreading(NamedTuple):
    """One reason to prefer the emptier domains of a level."""

    source: Source
    level: Level
    pods: Numbers  # by node, those that it counts
    eligible: Mask  # by domain
    slack: int = 0  # how far a domain may lead and still take a pod: a constraint's maxSkew, less 1
    last_resorts: Mask | None = None  # the nodes that lack a constraint's key

    def content_up_to(self, turns: Numbers) -> float:
        """Domains up to this turn are all as good as the emptiest. `turns` is by domain."""
        if not self.slack:
            return -np.inf
        return float(turns.min(where=self.eligible, initial=turns.max())) + self.slack

    def crowding(self, pods: Numbers, expected: Numbers | None = None) -> Numbers:
        """By domain, how badly one more pod would suit it. Both are by node. A pod that is
        expected on any of several nodes counts only in a domain that has them all."""
        counts = self.level.totals(pods)
        if expected is not None:
            counts = (counts + np.floor(self.level.totals(expected).round(6))).clip(0)
        turns = self.level.turns(counts)
        return np.maximum(turns - self.content_up_to(turns), 0) if self.slack else turns


class Wishes:
    """Those of the group's pod. Valid while the cluster does not change."""

    def __init__(self, group: SpreadGroup) -> None:
        self.group = group
        self._template = group.pod.template

    @cached_property
    def spreading(self) -> list[Spreading]:
        """Shares first, then keys with fewer domains. Those of `spread-over` keep their order."""
        if not (self.group.own_rules or self.group.annotated_keys or self.group.has_own_shares):
            return []
        in_spec = [*self._of_constraints(self._template.soft_spread), *self._of_anti_affinity()]
        in_spec[:0] = [wish for wish in self.levels if wish.source is Source.SHARES]
        in_spec.sort(key=lambda wish: (not wish.level.shares, wish.level.width))
        ordered = []
        for wish in (each for each in self.levels if each.source is Source.ANNOTATION):
            while in_spec and (
                in_spec[0].level.shares or in_spec[0].level.width < wish.level.width
            ):
                ordered.append(in_spec.pop(0))
            ordered.append(wish)
        return ordered + in_spec

    @cached_property
    def required(self) -> list[Spreading]:
        """Its DoNotSchedule constraints. A predicate enforces them, but not in a scale-down."""
        found = self._of_constraints(self._template.hard_spread, Source.HARD_CONSTRAINT)
        return sorted(found, key=lambda wish: wish.level.width)

    @cached_property
    def levels(self) -> list[Spreading]:
        """The group's levels, each counting its members. Those with shares come first."""
        group, members = self.group, self.group.per_node
        if members is None:
            return []

        def wish(source: Source, level: Level) -> Spreading:
            return Spreading(source, level, members, group.eligible(level).by_domain)

        of_shares = Source.SHARES if group.has_own_shares else Source.SETTINGS
        found = [wish(of_shares, level) for level in group.levels if level.shares]
        for level in (each for each in group.levels if each.divides and not each.shares):
            found.append(
                wish(Source.ANNOTATION if group.annotated_keys else Source.SETTINGS, level)
            )
            if group.within_values and group.within_values.by_zone is level:
                found.append(wish(Source.SETTINGS, group.within_values.cells))
        return found

    def are_its_first_levels(self, wishes: Sequence[Spreading]) -> bool:
        """Whether these ask for no more than levels with equal counts would do anyway."""
        if self.group.shares and any(level.shares for level in self.group.levels):
            return False
        distinct = list(dict.fromkeys(wish.level for wish in wishes))
        return distinct == [each.level for each in self.levels[: len(distinct)]] and all(
            not wish.slack
            and wish.last_resorts is None
            and (wish.pods is self.levels[0].pods or (wish.pods == self.levels[0].pods).all())
            for wish in wishes
        )

    def _of_constraints(
        self, constraints: Sequence[Constraint], source: Source = Source.SOFT_CONSTRAINT
    ) -> list[Spreading]:
        group, nodes, found = self.group, self.group.cluster.nodes, []
        for constraint in filter(group.own_rules.__contains__, constraints):
            if (level := self._level(constraint.topology_key)) is None:
                continue
            pods = group.count_without_other_revisions(constraint.pods)
            if constraint.honours_affinity and self._template.node_affinity is not None:
                pods = pods * nodes.matching(self._template.node_affinity)
            if constraint.honours_taints:
                pods = pods * ~nodes.tainted(self._template.tolerations)
            eligible, last = group.eligible(level).by_domain, group.last_resorts(level)
            found.append(Spreading(source, level, pods, eligible, constraint.max_skew - 1, last))
        return found

    def _of_anti_affinity(self) -> list[Spreading]:
        """The terms of one key add up by their weights."""
        group, found = self.group, []
        by_key: defaultdict[str, list[Term]] = defaultdict(list)
        for term in filter(group.own_rules.__contains__, self._template.preferred_terms):
            by_key[canonical(term.topology_key)].append(term)
        for key, terms in by_key.items():
            if level := self._level(key):
                each = (t.weight * group.count_without_other_revisions(t.pods) for t in terms)
                pods = sum(each, np.zeros(1)) / sum(term.weight for term in terms)
                eligible = group.eligible(level).by_domain
                found.append(Spreading(Source.ANTI_AFFINITY, level, pods, eligible))
        return found

    def _level(self, key: str) -> Level | None:
        level = self.group.level(key) if canonical(key) in self.group.spec_keys else None
        return level if level and level.divides and not level.shares else None

    @cached_property
    def preferred_terms(self) -> list[Term]:
        """Its preferred affinity, and its preferred anti-affinity to other pods."""
        return [t for t in self._template.preferred_terms if t not in self.group.own_rules]

    @cached_property
    def constraints_on_others(self) -> tuple[Constraint, ...]:
        """A ScheduleAnyway constraint that does not select the pod is one more preference."""
        return tuple(c for c in self._template.soft_spread if c not in self.group.own_rules)

    @property
    def has_preferences(self) -> bool:
        """In its spec. Soft taints are up to the nodes."""
        return bool(
            self._template.preferred_nodes or self.preferred_terms or self.constraints_on_others
        )

    @property
    def selectors(self) -> list[PodSelector]:
        """Those of the pods, of any workload, whose coming and going bears on its wishes."""
        template = self._template
        rules: tuple[Term | Constraint, ...] = (
            *template.preferred_terms,
            *template.soft_spread,
            *template.hard_spread,
        )
        return [*(rule.pods for rule in rules), *filter(None, [self.group.grouped_by])]

    @property
    def soft_taints(self) -> Numbers:
        """By node, the PreferNoSchedule taints that it does not tolerate."""
        return self.group.cluster.nodes.discouraging_taints(self._template.tolerations)

    @cached_property
    def needs_a_second_node(self) -> bool:
        """No preference puts every replica on one node, unless it is for just that."""
        together = (t for t in (*self._template.affinity, *self.preferred_terms) if t.weight > 0)
        return self.has_preferences and not any(
            self.group.selects_the_pod(t.pods) for t in together
        )
