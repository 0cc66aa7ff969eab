"""Draws docs/report.svg from real output: `python -m tests.cli.picture`."""

import shlex
from contextlib import chdir
from html import escape

from rich.console import Console
from rich.text import Text

from tests.cli.commands import ROOT, text

PICTURE = ROOT / "docs" / "report.svg"
COMMANDS = (
    "report -f examples/cluster",
    "simulate -f examples/cluster --restart deploy/cart -l app=cart",
)
COLUMNS, CELL, LINE, MARGIN = 92, 8.4, 20, 18
COLOURS = {1: "#ff7b72", 2: "#56d364", 3: "#e3b341"}


def lines():
    for command in COMMANDS:
        yield Text(f"$ spread-scheduler {command}", "bold")
        env = {"COLUMNS": str(COLUMNS), "NO_COLOR": None}
        with chdir(ROOT):
            yield from Text.from_ansi(text(*shlex.split(command), color=True, env=env)).split()
        yield Text()


def shapes(line, y):
    """Each word has its own place and bars are rectangles, so that any monospace font will do."""
    column = 0
    for word in line.plain.split(" "):
        if word:
            style, x = line.get_style_at_offset(Console(), column), MARGIN + column * CELL
            plain = "#9198a1" if style.dim else "#e6edf3"
            place = f'x="{x:.1f}" fill="{COLOURS[style.color.number] if style.color else plain}"'
            if word.startswith("▇"):
                yield f'<rect {place} y="{y - 11}" width="{len(word) * CELL:.1f}" height="12"/>'
            else:
                weight = ' font-weight="bold"' if style.bold else ""
                yield f'<text {place} y="{y}"{weight}>{escape(word)}</text>'
        column += len(word) + 1


def draw():
    shown = list(lines())[:-1]
    width, height = round(COLUMNS * CELL + 2 * MARGIN), len(shown) * LINE + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="14" '
            'font-family="Menlo, DejaVu Sans Mono, Consolas, monospace">',
            "<title>Replicas per zone, with advice for each uneven workload</title>",
            f'<rect width="{width}" height="{height}" rx="8" fill="#0d1117"/>',
            *("".join(shapes(line, MARGIN + 14 + row * LINE)) for row, line in enumerate(shown)),
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
