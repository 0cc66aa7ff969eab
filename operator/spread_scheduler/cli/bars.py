"""Replicas per domain as bars, a column for each domain; or as figures, if there are many."""

import sys
from collections.abc import Iterable, Mapping

from spread_scheduler.cli.levels import heading_of
from spread_scheduler.cli.text import Span

_ROOM = 30  # for all domains' bars together
_MOST_COLUMNS = 9
_MOST_FIGURES = 8


def domain_headings(domains: list[str]) -> list[str]:
    """Zones go without their regions, if that still tells them apart."""
    short = [domain.rpartition("/")[2] for domain in domains]
    return short if len(set(short)) == len(short) and all(short) else domains


class Bars:
    def __init__(self, spreads: Iterable[Mapping[str, int]], noun: str = "zone") -> None:
        self._domains = sorted({domain for counts in spreads for domain in counts})
        self.headings = domain_headings(self._domains)
        if len(self._domains) > _MOST_COLUMNS:
            self.headings = [f"PODS PER {heading_of(noun)}"]
        self._longest = max(_ROOM // max(len(self._domains), 3), 3)
        self._block = "▇" if "utf" in (sys.stdout.encoding or "").lower() else "#"

    def cells(self, counts: Mapping[str, int], most: int, style: str) -> list[Span]:
        """A dash marks a domain that the workload cannot run in. `most` sets the scale."""
        if len(self._domains) > _MOST_COLUMNS:
            held = sorted(filter(None, counts.values()), reverse=True)
            rest = f" and {len(held) - _MOST_FIGURES:,} more" * (len(held) > _MOST_FIGURES)
            return [Span(" ".join(map(str, held[:_MOST_FIGURES])) + rest, style)]
        scale = min(self._longest / max(most, 1), 1)
        return [
            Span(f"{n:>2} {self._block * (n and max(round(n * scale), 1))}".rstrip(), style)
            if (n := counts.get(domain)) is not None
            else Span(" -", "dim")
            for domain in self._domains
        ]
