"""Nodes grouped into domains by the value of a label."""

from collections.abc import Iterable, Sequence

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows
from spread_scheduler.model.selectors import Requirement


class Topology:
    """Domain 0 holds the rows that lack the label. Arrays "by domain" have `size` elements."""

    def __init__(self, values: Sequence[str | None]) -> None:
        self.names: list[str | None] = list(dict.fromkeys([None, *values]))
        self._domain_of = {name: domain for domain, name in enumerate(self.names)}
        self.domains: Rows = np.fromiter(map(self._domain_of.get, values), np.intp, len(values))
        self.labelled: Mask = self.domains > 0
        self.size = len(self.names)

    def totals(self, counts: Numbers) -> Numbers:
        """By domain, the sum of its rows."""
        return np.bincount(self.domains, counts, self.size).astype(np.float64, copy=False)

    def around(self, counts: Numbers) -> Numbers:
        """For each row the sum over its domain, and 0 for a row without the label."""
        by_domain = self.totals(counts)
        by_domain[0] = 0
        return by_domain.take(self.domains)

    def around_rows(self, rows: Iterable[int]) -> Numbers:
        """`around` for counts given as a list of rows, with repeats."""
        by_domain = np.bincount(self.domains[np.fromiter(rows, np.intp)], minlength=self.size)
        by_domain[0] = 0
        return by_domain.astype(np.float64).take(self.domains)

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
