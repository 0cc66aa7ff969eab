"""Puts the objects of files into a snapshot: each once, and as an API server would store it."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.reader import MISTAKES, Manifest, blamed
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model import api


def load(
    snapshot: Snapshot, manifests: Iterable[Manifest], repeats: list[str] | None = None
) -> None:
    for manifest in in_order(manifests, repeats):
        try:
            snapshot.add(admit(snapshot, manifest))
        except MISTAKES as error:
            raise blamed(f"{manifest.source}: {manifest.label}", error) from None
    snapshot.budgets.fill_in_statuses()


def admit(snapshot: Snapshot, manifest: Manifest) -> api.Object:
    obj, fields, admission = manifest.obj, manifest.fields, snapshot.admission
    if isinstance(obj, workload_api.Controller):
        snapshot.files[Name.of(obj)] = manifest.source
    elif fields and isinstance(obj, api.Pod):
        obj = admission.pod(fields)
    elif fields and isinstance(obj, api.PersistentVolumeClaim):
        obj = admission.claim(fields)
    return admission.with_uids(obj)


def in_order(manifests: Iterable[Manifest], repeats: list[str] | None = None) -> Iterator[Manifest]:
    """Each object once, and after those that its defaults depend on.

    A bundle is collected over minutes, and may hold one object in two states. The first is taken,
    and the object is added to `repeats`.
    """
    seen: dict[Name, tuple[str, int]] = {}  # the file, and a hash of the content
    late = []
    for manifest in manifests:
        name, content = Name.of(manifest.obj), _content(manifest)
        if name not in seen:
            seen[name] = manifest.source, content
            if manifest.fields and isinstance(manifest.obj, api.Pod | api.PersistentVolumeClaim):
                late.append(manifest)
            else:
                yield manifest
        elif seen[name][1] == content:
            continue
        elif repeats is not None and manifest.in_bundle and not manifest.fields:
            repeats.append(manifest.label)
        else:
            raise BadInput(
                f"{manifest.source}: {manifest.label}: metadata.name: "
                f"already defined differently in {seen[name][0]}"
            )
    yield from late


def _content(manifest: Manifest) -> int:
    """Two dumps of one object may differ in its version and in nothing that is read."""
    obj = replace(manifest.obj, metadata=replace(manifest.obj.metadata, resource_version=""))
    try:
        if isinstance(obj, api.Pod) and not manifest.fields:  # an API server sorts its keys
            return hash(msgspec.msgpack.encode(obj))
        return hash(msgspec.json.encode((obj, manifest.fields), order="deterministic"))
    except (ValueError, TypeError, OverflowError):  # such as half of a surrogate pair
        return hash(repr((obj, manifest.fields)))
