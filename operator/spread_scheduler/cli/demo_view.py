"""Draws the demo, in 80 columns."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from spread_scheduler.model.pod import SHARES
from spread_scheduler.sandbox import autoscaled, comparison, shares
from spread_scheduler.sandbox.comparison import PerScheduler
from spread_scheduler.sandbox.rollouts import skew

_WIDTH = 80
_TITLE_WIDTH = 14
_COLUMN_WIDTH = 31
_LONGEST_BAR = 25


class DemoView:
    def __init__(self) -> None:
        self._out = Console(highlight=False, markup=False, emoji=False)
        self._out.width = min(self._out.width, _WIDTH)
        self._err = Console(stderr=True, highlight=False)
        self._block = "#" if self._out.options.ascii_only else "▇"

    @contextmanager
    def progress(self, doing: str, log: bool = True) -> Iterator[None]:
        """A spinner on a terminal; elsewhere a line, unless the result will soon say as much."""
        if log and not self._err.is_terminal:
            self._err.print(f"{doing} ...")
        with self._err.status(f"{doing} ...", spinner="line"):
            yield

    def autoscaled(self, rests: list[list[autoscaled.Rest]]) -> None:
        """For each scheduler, each step's result."""
        self._heading("Replicas in each zone, under a node autoscaler")
        self._out.print(
            "The same Deployment under each scheduler, each from an empty cluster. A stand-in\n"
            f"for Karpenter buys and removes nodes of {autoscaled.NODE_CPUS} CPUs, which hold 4 "
            "replicas each.\n",
            style="dim",
        )
        self._row("", [Text(name, "bold") for name in comparison.SCHEDULER_NAMES])
        for title, *each in zip(autoscaled.SIZES, *rests, strict=True):
            cells = [self._bars(r.per_zone) + Text(f", on {r.cpus} CPUs", "dim") for r in each]
            self._row(title, cells)
            self._out.print()

    def introduction(self) -> None:
        sizes = ", ".join(f"{zone}: {size}" for zone, size in comparison.NODES_PER_ZONE.items())
        self._heading("Replicas in each zone, on fixed nodes")
        self._out.print(
            f"The same Deployment under each scheduler, on the same nodes ({sizes}).\n"
            "It has no affinity or spread constraint. Both schedulers have their defaults,\n"
            "except that spread-scheduler's rebalancing and drains are on.\n",
            style="dim",
        )
        self._row("", [Text(name, "bold") for name in comparison.SCHEDULER_NAMES])

    def step(self, title: str, result: PerScheduler) -> None:
        self._row(title, [self._bars(counts) for counts in result.values()])
        self._out.print()

    def drain(self, fewest_ready: dict[str, int]) -> None:
        replicas = comparison.FEWER_REPLICAS
        self._out.print(Text("Fewest Ready pods during a drain", "bold underline"))
        self._out.print(
            f"kubectl drain on all nodes of zone {comparison.DRAINED_ZONE} at once. "
            "They are then uncordoned.\n",
            style="dim",
        )
        cells = [
            Text.assemble(
                f"{count:>2} of {replicas} ",
                (self._block * count, "green" if count >= replicas else "red"),
            )
            for count in fewest_ready.values()
        ]
        self._row("", [Text(name, "bold") for name in fewest_ready])
        self._row(f"Drain zone {comparison.DRAINED_ZONE}", cells)
        self._out.print()

    def events(self, summaries: list[comparison.EventSummary]) -> None:
        self._out.print(Text("Events", "bold underline"))
        self._out.print(
            f"The latest of each kind. The pod {comparison.OVERSIZED_POD} fits on no node.",
            style="dim",
        )
        for scheduler in comparison.SCHEDULER_NAMES:
            table = Table.grid(padding=(0, 1))
            table.add_column(width=21)
            table.add_column(overflow="fold")
            for event in summaries:
                if event.scheduler == scheduler:
                    style = "yellow" if event.type == "Warning" else "green"
                    reason = Text.assemble("  ", (event.reason, style), f" x{event.count}")
                    table.add_row(reason, Text(event.latest_note))
            self._out.print()
            self._out.print(Text(scheduler, "bold"), table)

    def verdict(self, results: list[PerScheduler]) -> None:
        self._heading("Widest gap between two zones")
        for scheduler in comparison.SCHEDULER_NAMES:
            widest = max(skew(result[scheduler]) for result in results)
            self._out.print(Text.assemble(f"{scheduler:<18}", (str(widest), _colour_of(widest))))

    def shares_introduction(self) -> None:
        self._heading("At least 2 on demand, and three quarters on spot")
        self._out.print(
            f"Under this scheduler alone. The annotation {SHARES} says:\n{shares.WISH}\n",
            style="dim",
        )
        self._row("", [Text(kind, "bold") for kind in (shares.ON_DEMAND, shares.SPOT)])

    def shares_step(self, title: str, counts: Counter[str]) -> None:
        held = counts[shares.ON_DEMAND], counts[shares.SPOT]
        self._row(title, [Text.assemble(f"{n:>2} ", (self._block * n, "cyan")) for n in held])

    def report(self, file: Path) -> None:
        self._heading("Would they survive a zone?")
        self._out.print(
            f"Each now has a disruption budget that needs {comparison.NEEDED_REPLICAS} of its "
            f"{comparison.FEWER_REPLICAS} replicas. Open:\n"
        )
        self._out.print(f"  {file.absolute().as_uri()}", style="cyan", soft_wrap=True)

    def how_to_connect(self, kubeconfig: Path, kubectl: Path) -> None:
        self._heading("The cluster is still up")
        self._out.print("In another terminal:\n")
        for command in (
            f"export KUBECONFIG={shlex.quote(str(kubeconfig))}",
            f"alias kubectl={shlex.quote(str(kubectl))}",
            "kubectl get pods -n spread-scheduler -o wide",
            f"kubectl rollout restart -n spread-scheduler deploy/{comparison.WORKLOAD}",
        ):
            self._out.print(f"  {command}", style="cyan", soft_wrap=True)
        self._out.print(f"\nTo stop and remove it, press Ctrl-C here or run: kill {os.getpid()}")

    def _heading(self, text: str) -> None:
        self._out.print()
        self._out.print(Text(text, "bold underline"))

    def _row(self, title: str, cells: list[Text]) -> None:
        table = Table.grid()
        table.add_column(width=_TITLE_WIDTH)
        for _ in cells:
            table.add_column(width=_COLUMN_WIDTH, no_wrap=True)
        table.add_row(title, *cells)
        self._out.print(table)

    def _bars(self, counts: dict[str, int]) -> Text:
        gap = skew(counts)
        lines = [
            Text.assemble(
                (f"{zone} ", "dim"),
                f"{count:>2} ",
                (self._block * min(count, _LONGEST_BAR), _colour_of(gap)),
            )
            for zone, count in counts.items()
        ]
        lines += [Text(f"{z} lost", "dim") for z in comparison.NODES_PER_ZONE if z not in counts]
        lines.append(Text("even" if gap <= 1 else f"{gap} apart", _colour_of(gap)))
        return Text("\n").join(lines)


def _colour_of(gap: int) -> str:
    """The demo judges both schedulers from outside, by what the API server shows."""
    return "green" if gap <= 1 else "red"
