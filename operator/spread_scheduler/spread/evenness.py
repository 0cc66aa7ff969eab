"""How some pods lie over one level, beside how they should. The work grows with the pods.

Domains take pods in *turns*, as `Level.turn` defines them. Pods are even when no domain has taken
a turn that comes after one which another domain of its parent has yet to take.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.spread.levels import Level

_EMPTY_DOMAINS_LISTED = 64


class Eligible:
    """The domains of a level that a workload could run in, given room and healthy nodes."""

    def __init__(self, level: Level, by_domain: Mask) -> None:
        self._level = level
        self.by_domain = by_domain
        self.per_parent = +Counter(dict(enumerate(np.bincount(level.parents[by_domain]).tolist())))

    @classmethod
    def of(cls, level: Level, nodes: Mask) -> "Eligible":
        return cls(level, level.holding(nodes))

    @cached_property
    def in_turn(self) -> defaultdict[int, list[int]]:
        """By parent, its domains in the order in which they get their first pod."""
        domains = np.flatnonzero(self.by_domain)
        domains = domains[
            np.argsort(self._level.turns(np.zeros(len(domains)), domains), kind="stable")
        ]
        by_parent = defaultdict(list)
        for parent, domain in zip(
            self._level.parents[domains].tolist(), domains.tolist(), strict=True
        ):
            by_parent[parent].append(domain)
        return by_parent

    def behind(self, domain: int, counts: Numbers) -> Mask:
        """By domain, those whose next pod is due before this domain's. `counts` is by domain."""
        level = self._level
        turns = level.turns(counts)
        behind: Mask = (level.parents == level.parents[domain]) & (turns < turns[domain])
        return behind & self.by_domain


class _Turns(NamedTuple):
    """Among the domains of one parent."""

    first_due: float
    last_taken: float


class LevelSpread:
    def __init__(self, level: Level, eligible: Eligible, rows: Iterable[int]) -> None:
        """`rows` has the node of each pod."""
        self.level = level
        self.key = level.key
        self.eligible = eligible
        self.held = Counter(map(level.domains.item, rows))  # by domain, without the empty ones

    @cached_property
    def _in_use(self) -> dict[int, list[int]]:
        """By parent, the domains that have pods."""
        by_parent = defaultdict(list)
        for domain in self.held:
            by_parent[self.level.parents.item(domain)].append(domain)
        return dict(by_parent)

    def _compared(self, parent: int, empty: int = 1) -> list[int]:
        """The parent's domains that have pods, and so many of the empty ones that are due first."""
        unused = filterfalse(self.held.__contains__, self.eligible.in_turn[parent])
        return [*self._in_use[parent], *islice(unused, empty)]

    def due(self, domain: int) -> float:
        """The turn of the domain's next pod."""
        return self.level.turn(domain, self.held[domain])

    def taken(self, domain: int) -> float:
        """The turn of its last pod."""
        return self.level.turn(domain, self.held[domain] - 1)

    @cached_property
    def _turns(self) -> dict[int, _Turns]:
        return {
            parent: _Turns(min(map(self.due, self._compared(parent))), max(map(self.taken, used)))
            for parent, used in self._in_use.items()
        }

    @property
    def is_even(self) -> bool:
        return all(turns.last_taken <= turns.first_due for turns in self._turns.values())

    def lead(self, domain: int) -> float:
        """For a domain with pods, by how many turns its last pod came too early."""
        return self.taken(domain) - self._turns[self.level.parents.item(domain)].first_due

    def is_ahead(self, domain: int) -> bool:
        """Whether one of its pods is another domain's due."""
        return self.lead(domain) > 0

    def is_furthest_ahead(self, domain: int) -> bool:
        return self.taken(domain) == self._turns[self.level.parents.item(domain)].last_taken

    def short_domains(self) -> list[int]:
        """The eligible domains that are due a pod which another of their parent has."""
        return sorted(
            domain
            for parent, turns in self._turns.items()
            if turns.first_due < turns.last_taken
            for domain in self.eligible.in_turn[parent]
            if self.due(domain) < turns.last_taken
        )

    @cached_property
    def wanted(self) -> Counter[int]:
        """By domain, its target: the even counts that the fewest moves would reach."""
        wanted: Counter[int] = Counter()

        def place(domain: int) -> tuple[float, bool, int]:
            has_that_pod = self.held[domain] > wanted[domain]
            return self.level.turn(domain, wanted[domain]), not has_that_pod, domain

        for parent, used in self._in_use.items():
            pods = sum(self.held[domain] for domain in used)
            queue = sorted(map(place, self._compared(parent, empty=pods)))
            for _ in range(pods):
                domain = queue[0][-1]
                wanted[domain] += 1
                heapq.heapreplace(queue, place(domain))
        return wanted

    @property
    def excess(self) -> Counter[int]:
        """By domain, the pods beyond its target. Empty if the level is even."""
        return Counter() if self.is_even else self.held - self.wanted

    @property
    def skew(self) -> int:
        """The fullest domain less the emptiest, in the parent where that is largest. It is for
        people to read, and for the limits that they set: `is_even` has the verdict."""
        if self.level.shares:  # then each domain is measured from its target
            return max(self.excess.values(), default=0) + max(
                (self.wanted - self.held).values(), default=0
            )
        counts = ([self.held[d] for d in self._compared(parent)] for parent in self._in_use)
        return max((max(each) - min(each) for each in counts), default=0)

    @property
    def has_two_domains(self) -> bool:
        """Whether some parent has two domains that the pods do run in, or could."""
        return any(domains > 1 for domains in self.eligible.per_parent.values()) or any(
            len(self._compared(parent)) > 1 for parent in self._in_use
        )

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

    @property
    def targets(self) -> dict[str, int]:
        """`wanted`, for each name in `counts`."""
        wanted = {self.level.name(domain): count for domain, count in self.wanted.items()}
        return {name: wanted.get(name, 0) for name in self.counts}
