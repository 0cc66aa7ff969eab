"""The command line of `make bench`."""

import compileall
import itertools
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

import click
from rich.console import Console

import spread_scheduler
from tests.benchmarks import plot
from tests.benchmarks.contenders import CEILING, JSON_LOAD, KUBE, OURS
from tests.benchmarks.results import Results
from tests.benchmarks.tables import figures_table, number, targets_table

NAMES = (
    "throughput",
    "levels",
    "shares",
    "latency",
    "planning",
    "retry",
    "size",
    "growth",
    "nominated",
    "changing",
    "noise",
    "preemption",
    "churn",
    "race",
    "failover",
    "admission",
    "commands",
    "page",
    "bystander",
    "costly",
)
SCENARIOS = {name: import_module(f"tests.benchmarks.scenarios.{name}") for name in NAMES}
CASES = [f"{name}/{case}" for name, scenario in SCENARIOS.items() for case in scenario.CASES]


@click.command(epilog=f"Scenarios and cases: {', '.join(CASES)}.")
@click.argument(
    "chosen", nargs=-1, type=click.Choice([*NAMES, *CASES]), metavar="[SCENARIO[/CASE]]..."
)
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([OURS, KUBE, CEILING, JSON_LOAD]),
    help="Run just this contender; may be repeated.",
)
@click.option(
    "--runs",
    type=click.IntRange(0),
    help="Default: 1 to 5, by the scenario. With 0, run nothing.",
)
@click.option(
    "--scale",
    type=click.FloatRange(0.01, 1),
    default=1.0,
    help="Shrink the counts of nodes and pods, for a quick trial.",
)
@click.option(
    "--plot",
    "plot_file",
    type=click.Path(path_type=Path),
    help="Run nothing: draw the stored throughput results into this SVG file.",
)
def main(chosen, only, runs, scale, plot_file):
    """Measures spread-scheduler beside kube-scheduler; all scenarios unless some are named.

    Results are merged into build/benchmarks.json as each run ends; a trial's go into a file of
    their own. The exit status is 1 if a run failed, but not for a missed target.

    Needs Linux, and for `size` and `failover/largest` 18 GiB of free memory and 5 GB of disk.
    """
    results = Results(
        Path("build", "benchmarks.json" if scale == 1 else f"benchmarks-{scale}.json")
    )
    if plot_file:
        if not any(run.scenario == "throughput" for run in results.runs):
            raise click.ClickException(f"{results.file} has no throughput results")
        plot_file.write_text(plot.svg(results))
        return
    compileall.compile_dir(Path(spread_scheduler.__file__).parent, quiet=1)  # as pip would
    console = Console(width=120, highlight=False)
    failures = 0
    for name, scenario in SCENARIOS.items():
        cases = [c for c in scenario.CASES if not chosen or {name, f"{name}/{c}"} & set(chosen)]
        if not cases:
            continue
        contenders = [one for one in scenario.CONTENDERS if not only or one in only]
        repeats = range(scenario.RUNS if runs is None else runs)
        # Contenders take turns, so that a slow spell of the machine falls on all of them.
        for _, case, contender in itertools.product(repeats, cases, contenders):
            if (case, contender) not in getattr(scenario, "LEFT_OUT", ()):
                failures += not _run(results, name, case, contender, scale)
        console.rule(name if scale == 1 else f"{name}: a trial, with counts times {scale}")
        console.print(scenario.__doc__, markup=False)
        for table in (
            figures_table(results, name, scenario),
            targets_table(results, name, scenario),
        ):
            if table.row_count:
                console.print(table)
    if failures:
        raise click.ClickException(f"{failures} of the runs failed")


def _run(results, name, case, contender, scale):
    start = time.monotonic()
    try:
        figures = SCENARIOS[name].measure(case, contender, lambda full: max(1, round(full * scale)))
    except Exception:
        print(f"{name}/{case}, {contender} failed:\n{traceback.format_exc()}", file=sys.stderr)
        return False
    results.record(name, case, contender, figures)
    figure, value = next(iter(figures.items()))
    took = time.monotonic() - start
    print(f"{name}/{case}, {contender}: {number(value)} {figure} ({took:.0f} s)", file=sys.stderr)
    return True


if __name__ == "__main__":
    main()
