"""Where a command's cluster comes from: files, or an API server that is only ever read."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from spread_scheduler.cli.options import Options
from spread_scheduler.cli.text import printable, some
from spread_scheduler.manifests import reader
from spread_scheduler.manifests.documents import MAX_BYTES, BadInput
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.manifests.targets import short_name
from spread_scheduler.model.kinds import Kind

if TYPE_CHECKING:
    from spread_scheduler.cli.live import LiveCluster

Progress = Callable[[str], None]

_SUFFIXES = (".yaml", ".yml", ".json")
_TOO_LARGE = f"larger than {MAX_BYTES // 2**30} GiB, the limit for JSON"


class Source:
    def __init__(self, options: Options, progress: Progress, live: "LiveCluster | None") -> None:
        self.snapshot = Snapshot()
        self.progress = progress
        self._options, self._live = options, live
        self.namespace = options.namespace or (live.namespace if live else "default")
        everywhere = options.all_namespaces or not (live or options.namespace)
        self.scope = "" if everywhere else self.namespace  # empty for all namespaces
        if not live:
            found = self.manifests(options.filename)
            progress(f"Loading {len(found):,} objects")
            self.snapshot.load(found)

    def need(self, kinds: Iterable[Kind], namespace: str = "", optional: bool = False) -> bool:
        """Files have been read whole already. False if an optional kind may not be read."""
        live = self._live
        return not live or all(
            live.read(kind, namespace, self.snapshot, self.progress, optional) for kind in kinds
        )

    def manifests(self, names: Iterable[str]) -> list[reader.Manifest]:
        found = []
        for name in names:
            try:
                for file in [None] if name == "-" else self._files(Path(name)):
                    shown = str(file or "standard input")
                    self.progress(f"Reading {shown}")
                    data = _read(file) if file else _drain(sys.stdin.buffer, shown)
                    if not data and not file:
                        raise BadInput("standard input is empty; did the command before it fail?")
                    found += reader.read(data, shown, self.namespace)
            except OSError as error:
                raise BadInput(f"{error.filename or name}: {error.strerror}") from None
        if names and not found:
            raise BadInput(f"{', '.join(names)}: no object that bears on scheduling")
        return found

    def _files(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        entries = path.rglob("*") if self._options.recursive else path.iterdir()
        files = sorted(e for e in entries if e.suffix.lower() in _SUFFIXES and not e.is_dir())
        if not files:
            raise BadInput(f"{path}: no .yaml, .yml or .json file; -R reads the folders within")
        return files

    def locate(self, wanted: Name, known: Iterable[Name]) -> Name | None:
        """Gives a name its namespace. Outside any scope, a name that is unique will do."""
        scope = wanted.namespace or self.scope
        found = sorted({n for n in known if n[1:] == wanted[1:] and scope in ("", n.namespace)})
        found = [name for name in found if name.namespace == self.namespace] or found
        if len(found) > 1:
            places = some([name.namespace for name in found])
            raise BadInput(f"{short_name(wanted)} is in several namespaces ({places}); give -n")
        return found[0] if found else None

    def not_found(self, wanted: Name) -> BadInput:
        scope = wanted.namespace or self.scope
        where = f"the namespace {scope}" if scope else "any namespace"
        hint = "" if self._live else " of the files"
        return BadInput(f"there is no {wanted.kind} {wanted.name!r} in {where}{hint}")


def _read(file: Path) -> bytes:
    size = file.stat().st_size
    if size > MAX_BYTES:
        raise BadInput(f"{file}: {_TOO_LARGE}")
    with file.open("rb") as stream:
        return stream.read() if size else _drain(stream, str(file))  # a pipe has no size


def _drain(stream: BinaryIO, shown: str) -> bytes:
    chunks: list[bytes] = []
    while chunk := stream.read(2**24):
        chunks.append(chunk)
        if sum(map(len, chunks)) > MAX_BYTES:
            raise BadInput(f"{shown}: {_TOO_LARGE}")
    return b"".join(chunks)


@contextmanager
def _progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda doing: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("", spinner="line") as status:
        yield lambda doing: status.update(Text(printable(doing)))


@contextmanager
def opened(options: Options) -> Iterator[Source]:
    """Progress shows on a terminal until the block ends, so print afterwards."""
    with ExitStack() as stack:
        # Nearly all that is built stays, and collecting would double the time for a large dump.
        gc.disable()
        stack.callback(gc.enable)
        live = None
        if not options.filename:
            from spread_scheduler.cli.live import connected

            live = stack.enter_context(connected(options.kubeconfig, options.context))
        yield Source(options, stack.enter_context(_progress()), live)
