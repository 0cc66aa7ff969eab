"""Finds the files behind -f and --apply: lists of names, folders, dumps and archives."""

import gzip
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from spread_scheduler.cli.text import counted, some
from spread_scheduler.manifests.documents import MAX_BYTES, BadInput
from spread_scheduler.manifests.reader import PassedOver

_SUFFIXES = (".yaml", ".yml", ".json")
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
# What `kubectl cluster-info dump`, Troubleshoot, must-gather and Insights leave near the top.
_SIGNS_OF_A_BUNDLE = (
    "kube-system/pods.*",
    "*/replication-controllers.*",
    "cluster-resources",
    "*/cluster-resources",
    "cluster-scoped-resources",
    "*/cluster-scoped-resources",
    "config/node",
)
_TOO_LARGE = f"larger than {MAX_BYTES // 2**30} GiB, the limit for JSON"
_BROKEN_ARCHIVE = tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError
_CHUNK = 2**19


class File(NamedTuple):
    name: str
    chunks: Iterator[bytes]  # to be read before the next file is asked for
    in_bundle: bool


def split(given: Iterable[str]) -> list[str]:
    """`a,b` is two names, as for kubectl, unless a file has that very name."""
    names: list[str] = []
    for text in given:
        whole = "," not in text or os.path.exists(text)  # noqa: PTH110 - Path's raises on a long one
        names += [text] if whole else filter(None, map(str.strip, text.split(",")))
    return names


def files(name: str, recursive: bool, passed_over: PassedOver) -> Iterator[File]:
    try:
        if name == "-":
            yield File("standard input", _standard_input(), False)
        elif Path(name).is_dir():
            yield from _folder(Path(name), recursive, passed_over)
        elif name.lower().endswith((*_TAR_SUFFIXES, ".zip")):
            for member, stream in _members(name):
                if member.lower().endswith(_SUFFIXES):
                    yield File(f"{name}: {member}", _chunks(stream), True)
                else:
                    passed_over.other_files.append(member)
        else:
            yield from _file(Path(name), False)
    except OSError as error:
        raise BadInput(f"{error.filename or name}: {error.strerror or error}") from None
    except _BROKEN_ARCHIVE as error:
        raise BadInput(f"{name}: the archive cannot be read: {error}") from None


def _folder(folder: Path, recursive: bool, passed_over: PassedOver) -> Iterator[File]:
    recursive = recursive or any(any(folder.glob(sign)) for sign in _SIGNS_OF_A_BUNDLE)
    found = []
    for entry in sorted(folder.rglob("*") if recursive else folder.iterdir()):
        if entry.is_dir():
            passed_over.folders += [] if recursive else [str(entry)]
        elif entry.suffix.lower() in _SUFFIXES:
            found.append(entry)
        else:
            passed_over.other_files.append(str(entry))
    if not found:
        raise BadInput(f"{folder}: no .yaml, .yml or .json file; -R reads the folders within")
    for path in found:
        yield from _file(path, True)


def _file(path: Path, in_bundle: bool) -> Iterator[File]:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path}: {_TOO_LARGE}")
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        yield File(str(path), _chunks(stream), in_bundle)


def _members(name: str) -> Iterator[tuple[str, IO[bytes]]]:
    """An archive's regular files. Nothing is unpacked to disk, and no link is followed."""
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(name) as zipped:
            yield from ((i.filename, zipped.open(i)) for i in zipped.infolist() if not i.is_dir())
        return
    with tarfile.open(name) as archive:
        for member in archive:
            if member.isfile() and (stream := archive.extractfile(member)):
                yield member.name, stream


def _standard_input() -> Iterator[bytes]:
    if not (first := sys.stdin.buffer.read(1)):
        raise BadInput("standard input is empty; did the command before it fail?")
    return chain([first], _chunks(sys.stdin.buffer))


def _chunks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    size = 0
    try:
        while chunk := stream.read(_CHUNK):
            if (size := size + len(chunk)) > MAX_BYTES:
                raise BadInput(_TOO_LARGE)
            yield chunk
    except (OSError, *_BROKEN_ARCHIVE) as error:
        raise BadInput(f"cannot be read to its end: {error}") from None


def remarks(passed_over: PassedOver) -> Iterator[str]:
    for names, noun, why in (
        (passed_over.empty, "empty file", "; did an export fail?"),
        (passed_over.foreign, "file", ": JSON or YAML, but not Kubernetes objects."),
        (passed_over.other_files, "file", ": not .json, .yaml or .yml."),
        (passed_over.folders, "folder", "; -R reads folders within folders."),
        (passed_over.repeats, "object", ": dumped again in another state."),
        (passed_over.hooks, "Helm hook", ": not run by an install or an upgrade."),
    ):
        if names:
            yield f"Passed over {counted(len(names), noun)} ({some(names)}){why}"
    if kinds := passed_over.kinds:
        commonest = some([kind for kind, _ in kinds.most_common()], most=6)
        yield f"Passed over {counted(kinds.total(), 'object')} of other kinds ({commonest})."
    if passed_over.guessed:
        yield (
            f"Recognised {counted(passed_over.guessed, 'object')} without a kind. If this is an "
            "OpenShift Insights archive, it holds only some of the cluster's pods."
        )
