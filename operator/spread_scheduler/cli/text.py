"""Writes for people and for programs. Whatever comes from a cluster or a file stays plain text."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import click

_CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE ended
_WIDEST = 100


class Span(NamedTuple):
    text: str
    style: str = ""  # bold, dim or a colour


Line = Sequence[Span | str]


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def wrapped(text: str, style: str = "", indent: str = "  ") -> Iterator[Line]:
    """A pipe gets one line, for grep."""
    width = min(shutil.get_terminal_size((0, 0)).columns, _WIDEST)
    if not width:
        yield [indent, Span(text, style)]
        return
    room = max(width - len(indent), 20)
    for part in textwrap.wrap(
        printable(text), room, break_on_hyphens=False, break_long_words=False
    ):
        yield [indent, Span(part, style)]


def table(rows: Sequence[Line], indent: str = "") -> list[Line]:
    """Left-aligned, as kubectl's are. The first row is the heading."""
    spans = [[_span(cell) for cell in row] for row in rows]
    widths = [max(len(cell.text) for cell in column) for column in zip(*spans, strict=True)]
    lines: list[Line] = []
    for number, row in enumerate(spans):
        cells = [
            Span(cell.text.ljust(width + 2), cell.style if number else "dim")
            for cell, width in zip(row, widths, strict=True)
        ]
        while cells and not cells[-1].text.strip():
            cells.pop()
        lines.append([indent, *cells[:-1], *(Span(c.text.rstrip(), c.style) for c in cells[-1:])])
    return lines


def _span(part: Span | str) -> Span:
    return (
        Span(printable(part)) if isinstance(part, str) else Span(printable(part.text), part.style)
    )


def _styled(span: Span) -> str:
    if span.style in ("bold", "dim"):
        return click.style(
            span.text, bold=span.style == "bold" or None, dim=span.style == "dim" or None
        )
    return click.style(span.text, fg=span.style) if span.style else span.text


def show(lines: Iterable[Line]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    with _to_a_pipe():
        for line in lines:
            text = "".join(_styled(_span(part)) for part in line)
            text = text.encode(encoding, "backslashreplace").decode(encoding)
            click.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def show_json(document: dict[str, Any]) -> None:
    """A list that is given as an iterator is written as it is made, an item a line."""

    def lines() -> Iterator[str]:
        yield "{"
        for number, (key, items) in enumerate(document.items(), 1):
            if isinstance(items, dict):
                yield f'  "{key}": {json.dumps(items)}' + ("" if number == len(document) else ",")
                continue
            held = f'  "{key}": ['
            for index, item in enumerate(items):
                yield held + ("," if index else "")
                held = f"    {json.dumps(item)}"
            yield held + ("]" if number == len(document) else "],")
        yield "}"

    with _to_a_pipe():
        sys.stdout.writelines(f"{line}\n" for line in lines())
        sys.stdout.flush()


def show_document(text: str) -> None:
    """In UTF-8, whatever the terminal's encoding."""
    with _to_a_pipe():
        click.echo(text.encode(), nl=False)


@contextmanager
def _to_a_pipe() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # Or Python complains as it exits that it cannot flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_CLOSED_PIPE)


def warn(text: str) -> None:
    with suppress(OSError):  # a log that cannot be written must not change the exit status
        click.echo(printable(text), err=True)
