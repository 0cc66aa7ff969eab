"""Draws the throughput results as SVG: a bar for the median, a line for the range."""

import statistics
from html import escape

from tests.benchmarks.contenders import CEILING, KUBE, OURS
from tests.benchmarks.managed import DELAYS
from tests.benchmarks.scenarios import throughput
from tests.benchmarks.tables import number

COLOURS = {OURS: "#4c9be8", KUBE: "#f0a848", CEILING: "#b4bac2"}
ROWS = [(name, workload.title, (OURS, KUBE)) for name, workload in throughput.WORKLOADS.items()]
ROWS.append(("plain", "Only binding and posting events", (CEILING,)))
MARGIN, LABELS, PANEL, LONGEST_BAR, BAR, GROUP, TOP = 20, 270, 215, 170, 16, 48, 76


def svg(results):
    width, height = LABELS + PANEL * len(DELAYS), TOP + GROUP * len(ROWS) - BAR
    shapes = [_box(0, 0, width, height, "#fff")]
    for index, (contender, colour) in enumerate(COLOURS.items()):
        x = LABELS + 150 * index
        shapes += [_box(x, 18, 12, 12, colour), _text(x + 18, 29, contender)]
    for row, (_, title, contenders) in enumerate(ROWS):
        shapes.append(_text(MARGIN, TOP + GROUP * row + BAR * len(contenders) // 2 + 5, title))
    rates = (run.figures[throughput.RATE] for run in results.runs if run.scenario == "throughput")
    unit = LONGEST_BAR / max(rates)
    for column, delay in enumerate(DELAYS):
        shapes += _panel(results, delay, unit, LABELS + PANEL * column)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" '
        'font-size="13" fill="#1f2328">\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _panel(results, delay, unit, left):
    bars = [
        (TOP + GROUP * row + (BAR + 1) * index, COLOURS[contender], values)
        for row, (name, _, contenders) in enumerate(ROWS)
        for index, contender in enumerate(contenders)
        if (values := results.values("throughput", f"{name}-{delay}", contender, throughput.RATE))
    ]
    yield _text(left, TOP - 14, f"Pods a second at {DELAYS[delay]} ms", 'font-weight="bold"')
    for top, colour, values in bars:
        median, low, high = statistics.median(values), min(values), max(values)
        yield _box(left, top, median * unit, BAR, colour)
        yield _box(left + low * unit, top + BAR // 2, (high - low) * unit, 1, "#1f2328")
        yield _text(left + high * unit + 5, top + BAR - 3, number(median), 'font-size="12"')


def _box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x, y, words, style=""):
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'
