"""The figures of every run, kept in one JSON file, and the targets that they are held against."""

import os
import platform
import re
import statistics
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from spread_scheduler.sandbox.binaries import KUBERNETES_VERSION
from tests.benchmarks.contenders import OURS


class Run(msgspec.Struct):
    scenario: str
    case: str
    contender: str
    ended: datetime
    machine: str
    figures: dict[str, float]


class Target(NamedTuple):
    """Bounds our figure in `case`: divided by the same figure of `per`, if that is given."""

    figure: str
    case: str
    per: tuple[str, str] | None = None
    at_least: float | None = None
    at_most: float | None = None
    per_at_least: float = 0  # a smaller divisor counts as this


class Results:
    def __init__(self, file: Path):
        self.file = file
        self.runs = msgspec.json.decode(file.read_bytes(), type=list[Run]) if file.exists() else []
        self._opened = datetime.now(UTC)

    def record(self, scenario, case, contender, figures):
        """Replaces what an earlier command measured of the same thing, and keeps the rest."""
        outdated = [run for run in self.of(scenario, case, contender) if run.ended < self._opened]
        self.runs = [run for run in self.runs if run not in outdated]
        self.runs.append(Run(scenario, case, contender, datetime.now(UTC), _machine(), figures))
        self.file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.file.with_suffix(".unfinished")
        unfinished.write_bytes(msgspec.json.format(msgspec.json.encode(self.runs)))
        unfinished.replace(self.file)

    def of(self, scenario, case, contender):
        wanted = (scenario, case, contender)
        return [run for run in self.runs if (run.scenario, run.case, run.contender) == wanted]

    def values(self, scenario, case, contender, figure):
        runs = self.of(scenario, case, contender)
        return [run.figures[figure] for run in runs if figure in run.figures]

    def reached(self, scenario, target):
        """From the medians. None if a side of the ratio has not been measured."""
        ours = self.values(scenario, target.case, OURS, target.figure)
        theirs = self.values(scenario, *target.per, target.figure) if target.per else [1]
        if not (ours and theirs):
            return None
        return statistics.median(ours) / max(statistics.median(theirs), target.per_at_least)


def _machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"Python {platform.python_version()}, Kubernetes {KUBERNETES_VERSION}"
    )
