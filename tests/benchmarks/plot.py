"""Draws the throughput results as SVG: a bar for the median, a line for the range."""

import statistics
from html import escape

from tests.benchmarks.contenders import CEILING, KUBE, OURS
from tests.benchmarks.scenarios import throughput
from tests.benchmarks.tables import number

COLOURS = {OURS: "#4c9be8", KUBE: "#f0a848", CEILING: "#b4bac2"}
PANELS = {
    throughput.RATE: "Pods a second (more is better)",
    throughput.CPU: "CPU milliseconds a pod (less is better)",
}
ROWS = [(case, workload.title, (OURS, KUBE)) for case, workload in throughput.CASES.items()]
ROWS.append((throughput.CEILING_RUNS[0], "Only binding and posting events", (CEILING,)))
MARGIN, LABELS, PANEL, LONGEST_BAR, BAR, GROUP, TOP = 20, 270, 310, 250, 16, 48, 76


def svg(results):
    width, height = LABELS + PANEL * len(PANELS), TOP + GROUP * len(ROWS) - BAR
    shapes = [_box(0, 0, width, height, "#fff")]
    for index, (contender, colour) in enumerate(COLOURS.items()):
        x = LABELS + 150 * index
        shapes += [_box(x, 18, 12, 12, colour), _text(x + 18, 29, contender)]
    for row, (_, title, contenders) in enumerate(ROWS):
        shapes.append(_text(MARGIN, TOP + GROUP * row + BAR * len(contenders) // 2 + 5, title))
    for column, (figure, title) in enumerate(PANELS.items()):
        shapes += _panel(results, figure, title, LABELS + PANEL * column)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" '
        'font-size="13" fill="#1f2328">\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _panel(results, figure, title, left):
    bars = [
        (TOP + GROUP * row + (BAR + 1) * index, COLOURS[contender], values)
        for row, (case, _, contenders) in enumerate(ROWS)
        for index, contender in enumerate(contenders)
        if (values := results.values("throughput", case, contender, figure))
    ]
    unit = LONGEST_BAR / max(max(values) for _, _, values in bars)
    yield _text(left, TOP - 14, title, 'font-weight="bold"')
    for top, colour, values in bars:
        median, low, high = statistics.median(values), min(values), max(values)
        yield _box(left, top, median * unit, BAR, colour)
        yield _box(left + low * unit, top + BAR // 2, (high - low) * unit, 1, "#1f2328")
        yield _text(left + high * unit + 5, top + BAR - 3, number(median), 'font-size="12"')


def _box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x, y, words, style=""):
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'
