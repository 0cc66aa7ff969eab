"""How evenly some pods lie over one level. The work grows with the pods, not with the nodes."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.spread.levels import Level

_EMPTY_DOMAINS_LISTED = 64


class Eligible(NamedTuple):
    """The domains of a level that a workload could run in, given room and healthy nodes."""

    by_domain: Mask
    per_parent: Counter[int]

    @classmethod
    def of(cls, level: Level, nodes: Mask) -> "Eligible":
        by_domain = level.holding(nodes)
        per_parent = np.bincount(level.parents[by_domain]).tolist()
        return cls(by_domain, +Counter(dict(enumerate(per_parent))))


class LevelSpread:
    def __init__(self, level: Level, eligible: Eligible, rows: Iterable[int]) -> None:
        """`rows` has the node of each pod."""
        self.level = level
        self.key = level.key
        self.eligible = eligible
        self.held = Counter(map(level.domains.item, rows))  # by domain, without the empty ones

    @cached_property
    def ranges(self) -> dict[int, tuple[int, int]]:
        """For each parent that has pods, the count of its emptiest and of its fullest domain."""
        counts: dict[int, list[int]] = {}
        in_use: Counter[int] = Counter()
        for domain, count in self.held.items():
            parent = self.level.parents.item(domain)
            counts.setdefault(parent, []).append(count)
            in_use[parent] += self.eligible.by_domain.item(domain)
        return {
            parent: (0 if in_use[parent] < self.eligible.per_parent[parent] else min(n), max(n))
            for parent, n in counts.items()
        }

    @property
    def skew(self) -> int:
        """The fullest domain less the emptiest, in the parent where that is largest."""
        return max((most - fewest for fewest, most in self.ranges.values()), default=0)

    @property
    def has_two_domains(self) -> bool:
        """Whether some parent has two domains that the pods do run in, or could."""
        if any(domains > 1 for domains in self.eligible.per_parent.values()):
            return True
        outside = [d for d in self.held if not self.eligible.by_domain.item(d)]
        per_parent = self.eligible.per_parent + Counter(map(self.level.parents.item, outside))
        return max(per_parent.values(), default=0) > 1

    def short_domains(self) -> list[int]:
        """The eligible domains that have at least two pods fewer than another of their parent."""
        most = np.zeros(self.level.parents.max() + 1, np.intp)
        most[list(self.ranges)] = [most for _, most in self.ranges.values()]
        counts = np.zeros(self.level.size, np.intp)
        counts[list(self.held)] = list(self.held.values())
        short = self.eligible.by_domain & (counts < most[self.level.parents] - 1)
        return list(np.flatnonzero(short).tolist())

    @cached_property
    def counts(self) -> dict[str, int]:
        """By the domain's name, in order. Empty domains are listed unless there are very many."""
        named: Counter[str] = Counter()
        if self.level.is_zone or self.eligible.per_parent.total() <= _EMPTY_DOMAINS_LISTED:
            empty = np.flatnonzero(self.eligible.by_domain).tolist()
            named.update(dict.fromkeys(map(self.level.name, empty), 0))
        for domain, count in self.held.items():
            named[self.level.name(domain)] += count
        return dict(sorted(named.items()))
