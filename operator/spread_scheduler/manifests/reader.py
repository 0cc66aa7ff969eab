"""The API objects in a file, checked. Lists are unpacked and other kinds passed over."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import msgspec

from spread_scheduler.manifests import documents, workload_api
from spread_scheduler.manifests.checks import FieldError, without_nulls
from spread_scheduler.manifests.defaults import fill_in
from spread_scheduler.manifests.documents import BadInput, Fields
from spread_scheduler.manifests.validation import check
from spread_scheduler.model import api
from spread_scheduler.model.kinds import Kind

_SPELLINGS = {name.lower(): name for name in (*workload_api.READABLE, "List")}
_generated = count(1)


class Manifest(NamedTuple):
    source: str
    obj: api.Object
    fields: Fields | None  # None for an object that an API server has admitted already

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
    except (BadInput, ValueError, msgspec.ValidationError) as error:
        # msgspec words it: Expected `int`, got `str` - at `$.spec.replicas`
        problem = re.sub(r"^(.*) - at `\$\.?(.*)`$", r"\2: \1", str(error))
        raise BadInput(f"{where}: {problem}") from None


def read(data: bytes, source: str, namespace: str = "default") -> list[Manifest]:
    """`namespace` is for the objects that name none."""
    with blaming(source):
        parsed = documents.parse(data, _shrunk)
        return [
            Manifest(source, *found)
            for number, document in enumerate(parsed, 1)
            for found in _objects(document, f"document {number}", namespace)
        ]


def _shrunk(fields: Fields) -> Any:
    """A stored pod or node needs no defaults. One that is wrong is reported in its turn."""
    name = fields["kind"]
    if name in ("Pod", "Node") and fields.get("apiVersion") == "v1" and _is_stored(fields):
        with suppress(FieldError, msgspec.ValidationError):
            check(name, fields)
            obj = msgspec.convert(fields, workload_api.READABLE[name].wire)
            if obj.metadata.name and bool(obj.metadata.namespace) == (name == "Pod"):
                return obj
    return fields


def _is_stored(fields: Fields) -> bool:
    metadata = fields.get("metadata")
    return isinstance(metadata, dict) and "uid" in metadata and "resourceVersion" in metadata


def _objects(
    document: Any, place: str, namespace: str, implied: str = ""
) -> Iterator[tuple[api.Object, Fields | None]]:
    if isinstance(document, api.Object):
        yield document, None
        return
    if isinstance(document, list):
        document = {"kind": "List", "items": document}
    if not isinstance(document, dict):
        raise BadInput(f"{place} is not a Kubernetes object")
    name, items = document.get("kind") or implied, document.get("items")
    if document and not (name and isinstance(name, str)):
        raise BadInput(f"{place}: kind: missing, so this is not a Kubernetes object")
    if name.endswith("List") and isinstance(items, list):
        if place.count(",") > documents.MAX_DEPTH:
            raise BadInput(documents.TOO_DEEP)
        for number, item in enumerate(items, 1):
            where = f"{place}, item {number}"
            yield from _objects(item or {}, where, namespace, name.removesuffix("List"))
    elif name == "List" and items is not None:
        raise BadInput(f"{place}: items: expected a list")
    elif document and (kind := _kind_of(name, str(document.get("apiVersion") or ""), place)):
        yield _object(kind, document, place, namespace)


def _kind_of(name: str, api_version: str, place: str) -> Kind | None:
    kind, group = workload_api.READABLE.get(name), api_version.rpartition("/")[0]
    # Knative has a Service of its own, Longhorn a Node, and Volcano a Job.
    if "." in group and not group.endswith(".k8s.io"):
        return None
    if kind is None and not name.endswith("List") and (meant := _misspelt(name)):
        raise BadInput(f"{place}: kind: {name!r} is spelt {meant}")
    return kind


@lru_cache
def _misspelt(name: str) -> str | None:
    close = difflib.get_close_matches(name.lower(), _SPELLINGS, n=1, cutoff=0.85)
    return _SPELLINGS[close[0]] if close else None


def _object(
    kind: Kind, document: Fields, place: str, namespace: str
) -> tuple[api.Object, Fields | None]:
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
        if _is_stored(fields):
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
