"""Cuts a large JSON dump into its objects as it is read, so that it is never in memory whole."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import msgspec

from spread_scheduler.manifests.documents import TOO_DEEP, BadInput

T = TypeVar("T")

_SPACE = re.compile(rb"[ \t\r\n]*")
_KIND_AT_THE_TOP = re.compile(rb'\{[^{]{0,200}"kind"')
_skip = msgspec.json.Decoder(msgspec.Raw).decode
# msgspec has no call that stops after one value, but its error says where the next one starts.
_MALFORMED = re.compile(r"JSON is malformed: (?P<problem>.*) \(byte (?P<byte>\d+)\)")


def looks_like_json(start: bytes) -> bool:
    text = start[:4096].decode(json.detect_encoding(start), "replace")
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


class _Kinded(msgspec.Struct):
    kind: str


def _names_its_kind(item: bytes) -> bool:
    if _KIND_AT_THE_TOP.match(item):  # as kubectl writes it, which spares a pass
        return True
    try:
        return bool(msgspec.json.decode(item, type=_Kinded).kind)
    except (msgspec.DecodeError, ValueError):
        return False


def _kind_in(fields: dict[bytes, bytes]) -> str:
    return fields.get(b'"kind"', b"").strip(b'"').decode()


class JsonStream(Generic[T]):
    """Takes documents that follow one another, and unpacks arrays and the `items` of lists."""

    def __init__(
        self, start: bytes, rest: Iterator[bytes], decode: Callable[[memoryview, str], T | None]
    ) -> None:
        """`decode` may be offered a guess at a list's next item, with the list's kind. It must
        give None unless those bytes are exactly one JSON value."""
        self._decode = decode
        self._data, self._chunks = start, rest
        if (encoding := json.detect_encoding(start)) != "utf-8":
            text = codecs.getincrementaldecoder(encoding)().decode
            self._data, self._chunks = text(start).encode(), (text(c).encode() for c in rest)
        self._at = 0  # in _data
        self._passed = 0  # bytes before _data

    def objects(self) -> Iterator[tuple[bytes | T, str]]:
        """Each with the kind of the list that holds it, if that has been given by then."""
        while start := self._peek():
            if start == b"[":
                yield from ((item, "") for item in self._elements(""))
            elif (small := self._buffered_value()) is not None:
                yield small, ""
            else:
                yield from self._large_object()

    def _large_object(self) -> Iterator[tuple[bytes | T, str]]:
        fields: dict[bytes, bytes] = {}
        is_list = False
        nameless = []  # items that name no kind, in a list whose own comes last
        for _ in self._parts(b"{", b"}"):
            key = self._value()
            self._expect(b":")
            if key == b'"items"' and self._peek() == b"[":
                is_list, kind = True, _kind_in(fields)
                for item in self._elements(kind):
                    if kind or not isinstance(item, bytes) or _names_its_kind(item):
                        yield item, kind
                    else:
                        nameless.append(item)
            else:
                fields[key] = self._value()
        yield from ((item, _kind_in(fields)) for item in nameless)
        if not is_list:
            yield b"{%b}" % b",".join(b"%b:%b" % field for field in fields.items()), ""

    def _elements(self, kind: str) -> Iterator[bytes | T]:
        """Finding an item's end takes a pass over it. But in indented JSON it ends in the same
        line as the one before, and a replica is about as long, so a guess nearly always does."""
        last_line, size = b"", 0
        for _ in self._parts(b"[", b"]"):
            if len(self._data) - self._at < size * 9 // 8:
                self._read_more()
            start, end = self._at, self._guess_end(last_line, size)
            guess = memoryview(self._data)[start:end]
            if guess and (decoded := self._decode(guess, kind)) is not None:
                self._at, size = end, end - start
                yield decoded
                continue
            item = self._value()
            _, newline, rest = item.rpartition(b"\n")
            last_line, size = newline and newline + rest, len(item)
            yield item

    def _guess_end(self, last_line: bytes, size: int) -> int:
        """0 if there is no such line within an eighth of `size` of where it was last time."""
        expected = self._at + size
        if last_line and self._data.startswith(last_line, expected - len(last_line)):
            return expected
        found = self._data.find(last_line, expected - size // 8, expected + size // 8)
        return found + len(last_line) if last_line and found >= 0 else 0

    def _parts(self, opening: bytes, closing: bytes) -> Iterator[None]:
        """Pauses at the start of each part, for the caller to read it."""
        self._expect(opening)
        if self._peek() != closing:
            yield
            while self._peek() == b",":
                self._at += 1
                yield
        self._expect(closing)

    def _expect(self, sign: bytes) -> None:
        if (found := self._peek()) != sign:
            raise self._error(f"expected {sign.decode()!r}") if found else self._cut_short()
        self._at += 1

    def _peek(self) -> bytes:
        """The next byte that is not white space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._data, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._data) or not self._read_more():
                return self._data[self._at : self._at + 1]

    def _value(self) -> bytes:
        self._peek()
        while (value := self._buffered_value()) is None:
            if not self._read_more():
                raise self._cut_short()
        return value

    def _buffered_value(self) -> bytes | None:
        """None if the value may go on past what has been read."""
        rest = memoryview(self._data)[self._at :]
        try:
            _skip(rest)
            size = len(rest)
        except RecursionError:
            raise BadInput(TOO_DEEP) from None
        except msgspec.DecodeError as error:
            found = _MALFORMED.fullmatch(str(error))
            if found and found["problem"] == "trailing characters":
                size = int(found["byte"]) - 1
            elif found and int(found["byte"]) < len(rest):
                raise self._error(found["problem"], int(found["byte"])) from None
            else:
                return None
        if size == len(rest) and bytes(rest[:1]) not in (
            b"{",
            b"[",
        ):  # a number, for one, may go on
            return None
        self._at += size
        return bytes(rest[:size]).rstrip()

    def _read_more(self) -> bool:
        """At least doubles what is unread, so that a long value is not scanned many times."""
        unread = self._data[self._at :]
        parts, size = [unread], 0
        while size <= len(unread) and (chunk := next(self._chunks, None)) is not None:
            parts.append(chunk)
            size += len(chunk)
        self._data, self._at, self._passed = b"".join(parts), 0, self._passed + self._at
        return size > 0

    def _error(self, problem: str, ahead: int = 0) -> BadInput:
        return BadInput(f"byte {self._passed + self._at + ahead}: {problem}")

    def _cut_short(self) -> BadInput:
        return BadInput("it ends in the middle of its JSON; was the dump cut short?")
