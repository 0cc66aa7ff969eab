"""The API objects in a file, checked. Lists are unpacked and other kinds passed over."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, count, islice
from typing import Any, NamedTuple

import msgspec

from spread_scheduler.manifests import documents, json_stream, workload_api
from spread_scheduler.manifests.checks import FieldError, without_nulls
from spread_scheduler.manifests.defaults import fill_in
from spread_scheduler.manifests.documents import BadInput, Fields
from spread_scheduler.manifests.pod_logs import without_logs
from spread_scheduler.manifests.recognition import (
    NAMES_A_KIND,
    is_idle_hook,
    is_meant_for_kubernetes,
    is_stored,
    kind_by_shape,
    kind_of,
)
from spread_scheduler.manifests.validation import check
from spread_scheduler.model import api
from spread_scheduler.model.kinds import Kind

MISTAKES = BadInput, ValueError, msgspec.ValidationError
STREAMED_FROM = 4 * 2**20  # bytes of JSON

_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_generated = count(1)

_Found = tuple[api.Object, Fields | None]


class Manifest(NamedTuple):
    source: str
    obj: api.Object
    fields: Fields | None  # None for an object that an API server has admitted already
    in_bundle: bool = False

    @property
    def label(self) -> str:
        metadata = self.obj.metadata
        return _label(type(self.obj).__name__, metadata.namespace, metadata.name)


def _label(kind: str, namespace: object, name: object) -> str:
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


@contextmanager
def blaming(where: str) -> Iterator[None]:
    try:
        yield
    except MISTAKES as error:
        raise blamed(where, error) from None


def blamed(where: str, error: Exception) -> BadInput:
    # msgspec words it: Expected `int`, got `str` - at `$.spec.replicas`
    problem = re.sub(r"^(.*) - at `\$\.?(.*)`$", r"\2: \1", str(error))
    return BadInput(f"{where}: {problem}")


@dataclass
class PassedOver:
    """What was left out of the input. The lists hold names of files and folders."""

    empty: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)  # with JSON or YAML that is not Kubernetes'
    other_files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)  # objects that were dumped at two times
    hooks: list[str] = field(default_factory=list)  # Helm's
    kinds: Counter[str] = field(default_factory=Counter)
    guessed: int = 0  # objects that were read, though they name no kind

    @property
    def total(self) -> int:
        """Files and objects."""
        files = self.empty, self.foreign, self.other_files, self.folders
        return sum(map(len, files)) + len(self.hooks) + self.kinds.total()


class FileReader:
    def __init__(
        self, source: str, namespace: str, passed_over: PassedOver, in_bundle: bool = False
    ) -> None:
        """`namespace` is for the objects that name none. A file `in_bundle` was not named by the
        user but found in a folder or an archive, and may hold something else altogether."""
        self._source, self._namespace, self._in_bundle = source, namespace, in_bundle
        self._passed_over = passed_over
        self._is_kubernetes = not in_bundle  # until an object shows that it is
        self._is_large = False  # then only the first of an owner's consecutive pods is checked
        self._checked_owners: tuple[api.OwnerReference, ...] = ()

    def read(self, chunks: Iterator[bytes]) -> Iterator[Manifest]:
        with blaming(self._source):
            start = _at_least(STREAMED_FROM, text := _text(chunks))
            self._is_large = len(start) > STREAMED_FROM
            try:
                for document, place, implied in self._documents(start, text):
                    for found in self._objects(document, place, implied):
                        self._is_kubernetes = True
                        yield Manifest(self._source, *found, self._in_bundle)
            except MISTAKES:
                # A broken dump or manifest must not be left out: the answer would be wrong.
                if self._is_kubernetes or NAMES_A_KIND.search(start):
                    raise
                self._foreign()

    def _documents(self, start: str, rest: Iterator[str]) -> Iterator[tuple[Any, str, str]]:
        """Each with its place, and the kind that its list implies."""
        if self._is_large and _STARTS_AS_JSON.match(start):
            text = chain([start], rest)
            for number, (item, list_kind) in enumerate(json_stream.objects(text), 1):
                yield item or {}, f"object {number}", list_kind.removesuffix("List")
            return
        data = start + _at_least(documents.MAX_YAML_BYTES - len(start), rest)
        if next(rest, None) is not None:
            raise BadInput(documents.TOO_MUCH_YAML)
        if not (parsed := documents.parse(data.encode(errors="surrogateescape"))):
            self._passed_over.empty.append(self._source)
        for number, document in enumerate(parsed, 1):
            yield document, f"document {number}", ""

    def _stored(self, kind: Kind, fields: Fields) -> _Found | None:
        """The quick way, for a pod or a node from an API server. The other words any mistake."""
        if kind.name in ("Pod", "Node") and is_stored(fields) and "spec" in fields:
            with suppress(*MISTAKES):
                obj = msgspec.convert(fields, kind.wire)
                owners = obj.metadata.owner_references
                if not (self._is_large and owners and owners == self._checked_owners):
                    check(kind.name, fields)
                    self._checked_owners = owners
                if obj.metadata.name and bool(obj.metadata.namespace) == kind.namespaced:
                    return obj, None
        return None

    def _foreign(self) -> None:
        if self._passed_over.foreign[-1:] != [self._source]:
            self._passed_over.foreign.append(self._source)

    def _objects(self, document: Any, place: str, implied: str) -> Iterator[_Found]:
        if isinstance(document, list):
            document = {"kind": "List", "items": document}
        if not implied and (implied := kind_by_shape(document)):
            self._passed_over.guessed += 1
        if self._in_bundle and not implied and not is_meant_for_kubernetes(document):
            self._foreign()
            return
        if not isinstance(document, dict):
            raise BadInput(f"{place} is not a Kubernetes object")
        name, items = document.get("kind") or implied, document.get("items")
        self._is_kubernetes |= "metadata" in document
        if document and not (name and isinstance(name, str)):
            raise BadInput(f"{place}: kind: missing, so this is not a Kubernetes object")
        if name.endswith("List") and isinstance(items, list):
            if place.count(",") > documents.MAX_DEPTH:
                raise BadInput(documents.TOO_DEEP)
            for number, item in enumerate(items, 1):
                where = f"{place}, item {number}"
                yield from self._objects(item or {}, where, name.removesuffix("List"))
        elif name == "List" and items is not None:
            raise BadInput(f"{place}: items: expected a list")
        elif is_idle_hook(document):
            self._passed_over.hooks.append(f"{name} {document['metadata'].get('name', '')}")
        elif document and (kind := kind_of(name, document, place)):
            yield self._stored(kind, document) or _object(kind, document, place, self._namespace)
        elif document and not name.endswith("List"):
            self._passed_over.kinds[name] += 1


def _text(chunks: Iterator[bytes]) -> Iterator[str]:
    """A log may hold bytes that are no text. Elsewhere they are left for the parser to refuse."""
    start = b"".join(islice(chunks, 4))  # enough for any byte-order mark
    encoding = json.detect_encoding(start)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    text = codecs.iterdecode(chain([start], chunks), encoding, errors)
    return filter(None, without_logs(text))


def _at_least(size: int, pieces: Iterator[str]) -> str:
    """More than `size` characters, unless there are no more."""
    parts = []
    while size >= 0 and (piece := next(pieces, None)) is not None:
        parts.append(piece)
        size -= len(piece)
    return "".join(parts)


def _object(kind: Kind, document: Fields, place: str, namespace: str) -> _Found:
    fields = without_nulls(document)
    metadata = fields.get("metadata")
    if not isinstance(metadata, dict) or not (metadata.get("name") or metadata.get("generateName")):
        raise BadInput(f"{place}: {kind.name}: metadata.name: missing")
    if not metadata.get("name"):
        metadata["name"] = f"{metadata['generateName']}{next(_generated)}"
    metadata["namespace"] = (metadata.get("namespace") or namespace) if kind.namespaced else ""
    with blaming(_label(kind.name, metadata["namespace"], metadata["name"])):
        check(kind.name, fields)
        obj = msgspec.convert(fields, kind.wire)
        if isinstance(obj, workload_api.Controller):
            _check_templates(obj)
        if isinstance(obj, api.Pod) and "spec" not in fields:
            raise FieldError("missing", "spec")
        if is_stored(fields):
            return obj, None
        fill_in(kind.name, fields)
        return msgspec.convert(fields, kind.wire), fields


class _Templates(api.Wire):
    template: api.Pod
    volume_claim_templates: tuple[api.PersistentVolumeClaim, ...]


class _Templated(api.Wire):
    spec: _Templates


def _check_templates(controller: workload_api.Controller) -> None:
    spec = controller.spec
    parts = {"template": spec.template, "volumeClaimTemplates": spec.volume_claim_templates}
    msgspec.convert({"spec": parts}, _Templated)
