"""Nodes grouped into domains by the value of a label."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows, totals_by
from spread_scheduler.model.selectors import Requirement

V = TypeVar("V", bound=Hashable)


class Grouping(Generic[V]):
    """Rows that have the same value share a domain. Domain 0 holds the rows that have none, and
    no other domain is empty. Arrays "by domain" have `size` elements."""

    def __init__(self, values: Sequence[V | None]) -> None:
        self.names: list[V | None] = list(dict.fromkeys([None, *values]))
        self._domain_of = {name: domain for domain, name in enumerate(self.names)}
        self.domains: Rows = np.fromiter(map(self._domain_of.get, values), np.intp, len(values))
        self.labelled: Mask = self.domains > 0
        self.size = len(self.names)

    def move(self, row: int, value: V | None) -> None:
        """Gives one row another value. That may change the number of any domain."""
        old = self.domains.item(row)
        if self.names[old] == value:
            return
        if value not in self._domain_of:
            self._domain_of[value] = len(self.names)
            self.names.append(value)
        self.domains[row], self.labelled[row] = self._domain_of[value], value is not None
        if old and old not in self.domains:
            del self._domain_of[self.names[old]]
            last = self.names.pop()
            if old < len(self.names):
                self.names[old], self._domain_of[last] = last, old
                self.domains[self.domains == len(self.names)] = old
        self.size = len(self.names)


class Topology(Grouping[str]):
    def totals(self, counts: Numbers) -> Numbers:
        """By domain, the sum of its rows."""
        return totals_by(self.domains, counts, self.size)

    def around(self, counts: Numbers) -> Numbers:
        """For each row the sum over its domain, and 0 for a row without the label."""
        by_domain = self.totals(counts)
        by_domain[0] = 0
        return by_domain.take(self.domains)

    def holding(self, nodes: Mask) -> Mask:
        """By domain, whether it has one of these nodes."""
        by_domain = np.zeros(self.size, np.bool_)
        by_domain[self.domains[nodes]] = True
        return by_domain

    def meeting(self, requirement: Requirement) -> Mask:
        by_domain = np.full(self.size, requirement.operator in ("NotIn", "Exists"))
        by_domain[0] = requirement.admits(None)
        compares = requirement.operator in ("Gt", "Lt")
        for value in self.names if compares else requirement.values:
            if domain := self._domain_of.get(value):
                by_domain[domain] = requirement.admits(value)
        return by_domain.take(self.domains)
