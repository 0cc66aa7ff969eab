"""Replicas per zone as bars, a column for each zone."""

import sys
from collections.abc import Iterable, Mapping

from spread_scheduler.cli.text import Span

_ROOM = 30  # for all zones' bars together


def colour_of(skew: int) -> str:
    return "green" if skew <= 1 else "red"


class Bars:
    def __init__(self, spreads: Iterable[Mapping[str, int]]) -> None:
        self.zones = sorted({zone for per_zone in spreads for zone in per_zone})
        short = [zone.rpartition("/")[2] for zone in self.zones]
        self.headings = short if len(set(short)) == len(short) and all(short) else self.zones
        self._longest = max(_ROOM // max(len(self.zones), 3), 3)
        self._block = "▇" if "utf" in (sys.stdout.encoding or "").lower() else "#"

    def cells(self, per_zone: Mapping[str, int], most: int, style: str) -> list[Span]:
        """A dash marks a zone that the workload cannot run in. `most` sets the scale."""
        scale = min(self._longest / max(most, 1), 1)
        return [
            Span(f"{n:>2} {self._block * (n and max(round(n * scale), 1))}".rstrip(), style)
            if (n := per_zone.get(zone)) is not None
            else Span(" -", "dim")
            for zone in self.zones
        ]
