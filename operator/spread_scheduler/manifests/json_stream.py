"""Reads a large JSON dump an object at a time, so that it is never in memory whole.

`json` parses every value and says where it ends. Only the punctuation of the outermost list is
read here. ijson would do that too, but takes up to three times as long, needs memory in the square
of the nesting, and either refuses the 64-bit bounds in CRDs or crashes on a long number.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from spread_scheduler.manifests.documents import TOO_DEEP, BadInput, Fields

MAX_OBJECT = 32 * 2**20  # characters; an API server stores nothing near it
_TOO_LARGE = f"it is broken there, or one object is larger than {MAX_OBJECT // 2**20} MiB"

_SIGN = re.compile(r"[^ \t\r\n]")
_decode = json.JSONDecoder().raw_decode


def objects(text: Iterator[str]) -> Iterator[tuple[Any, str]]:
    """The documents, or the items of those that are lists, each with the kind of its list."""
    window = _Window(text)
    while start := window.peek():
        for _ in window.parts("[", "]") if start == "[" else [None]:
            yield from _document(window) if window.peek() == "{" else [(window.value(), "")]


def _document(window: "_Window") -> Iterator[tuple[Any, str]]:
    fields: Fields = {}
    kindless: list[Any] = []  # in a list whose own kind comes last
    for _ in window.parts("{", "}"):
        key = str(window.value())
        window.take(":")
        if key != "items" or window.peek() != "[":
            fields[key] = window.value()
            continue
        fields[key] = kindless
        for item in (window.value() for _ in window.parts("[", "]")):
            if "kind" in fields or (isinstance(item, dict) and "kind" in item):
                yield item, str(fields.get("kind", ""))
            else:
                kindless.append(item)
    if kindless or fields.get("items") != []:
        yield fields, ""


class _Window:
    def __init__(self, text: Iterator[str]) -> None:
        self._rest, self._text, self._at, self._passed = text, "", 0, 0

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (sign := _SIGN.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = sign.start()
        return sign[0]

    def take(self, signs: str) -> str:
        if not (sign := self.peek()) or sign not in signs:
            raise self._error(f"Expecting {' or '.join(map(repr, signs))}", self._at)
        self._at += 1
        return sign

    def parts(self, opening: str, closing: str) -> Iterator[None]:
        """Pauses at the start of each part, for the caller to read it."""
        self.take(opening)
        sign = self.take(closing) if self.peek() == closing else ","
        while sign == ",":
            yield
            sign = self.take(f",{closing}")

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except RecursionError:
                raise BadInput(TOO_DEEP) from None
            except json.JSONDecodeError as error:
                if len(self._text) - self._at > MAX_OBJECT:
                    raise self._error(error.msg, error.pos, _TOO_LARGE) from None
                if not self._read_more():
                    raise self._error(error.msg, error.pos) from None
                continue
            # A number may go on past the window, even after its `.` or `e+`.
            if end + 2 < len(self._text) or not self._read_more():
                self._at = end
                return value

    def _read_more(self) -> bool:
        """At least doubles what is unread, so that a long value is not parsed many times."""
        more = ""
        while len(more) <= len(self._text) - self._at and (piece := next(self._rest, "")):
            more += piece
        if more:
            self._passed += self._at
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _error(self, problem: str, at: int, hint: str = "was the dump cut short?") -> BadInput:
        return BadInput(f"character {self._passed + at}: {problem}; {hint}")
