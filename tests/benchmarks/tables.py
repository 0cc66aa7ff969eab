"""Prints a scenario's figures, and how they stand against its targets."""

import statistics

from rich import box
from rich.table import Table

from tests.benchmarks.contenders import OURS


def figures_table(results, name, scenario):
    table = Table("case", "figure", *scenario.CONTENDERS, box=box.SIMPLE_HEAD)
    for case in scenario.CASES:
        runs = [run for one in scenario.CONTENDERS for run in results.of(name, case, one)]
        figures = dict.fromkeys(figure for run in runs for figure in run.figures)
        for row, figure in enumerate(figures):
            cells = [_summary(results.values(name, case, c, figure)) for c in scenario.CONTENDERS]
            table.add_row("" if row else case, figure, *cells)
        table.add_section()
    return table


def targets_table(results, name, scenario):
    table = Table("case", "our figure", "divided by", "is", "target", "", box=box.SIMPLE_HEAD)
    for target in scenario.TARGETS:
        if (value := results.reached(name, target)) is None:
            continue
        if target.at_least is not None:
            bound, met = f">= {target.at_least:g}", value >= target.at_least
        else:
            bound, met = f"<= {target.at_most:g}", value <= target.at_most
        case, contender = target.per or ("", "")
        divisor = case if contender == OURS else contender
        verdict = "[green]met" if met else "[red]MISSED"
        table.add_row(target.case, target.figure, divisor, number(value), bound, verdict)
    return table


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _summary(values):
    if not values:
        return ""
    median = number(statistics.median(values))
    if min(values) == max(values):
        return median
    return f"{median} ({number(min(values))} to {number(max(values))})"
