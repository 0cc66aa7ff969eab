"""What a document is: its kind, where it names none or misspells it, and whether it counts."""

import difflib
import re
import unicodedata
from functools import lru_cache
from typing import Any

from spread_scheduler.manifests import settings_map, workload_api
from spread_scheduler.manifests.documents import BadInput, Fields
from spread_scheduler.model.kinds import (
    AUTOSCALER_STATUS,
    AUTOSCALER_STATUS_NAME,
    OF_AUTOSCALERS,
    Kind,
)

_BUILT_IN = [name for name, kind in workload_api.READABLE.items() if kind not in OF_AUTOSCALERS]
_SPELLINGS = {name.lower(): name for name in (*_BUILT_IN, "List")}
NAMES_A_KIND = re.compile(rf"""kind["']?\s*:\s*["']?({"|".join(_SPELLINGS.values())})""")

# Go's typed client drops `kind`. These fields are in every stored object of one kind, and no other.
_SHAPES = {
    "Pod": ("spec", "containers"),
    "Node": ("status", "nodeInfo"),
    "PersistentVolume": ("spec", "persistentVolumeReclaimPolicy"),
    "PersistentVolumeClaim": ("spec", "accessModes"),  # a volume has it too, and comes first
    "PodDisruptionBudget": ("status", "disruptionsAllowed"),
    "StorageClass": ("volumeBindingMode",),
}
_HOOKS_OF_A_RELEASE = {"pre-install", "post-install", "pre-upgrade", "post-upgrade"}


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_stored(fields: Fields) -> bool:
    """Whether an API server has admitted it."""
    metadata = fields.get("metadata")
    return isinstance(metadata, dict) and "uid" in metadata and "resourceVersion" in metadata


def is_meant_for_kubernetes(document: Any) -> bool:
    """Half a manifest counts, so that its mistake is reported."""
    return (
        isinstance(document, dict)
        and not document.keys().isdisjoint(("kind", "apiVersion"))
        and not document.keys().isdisjoint(("metadata", "spec", "items"))
    )


def kind_by_shape(document: Any) -> str:
    """For a stored object that names no kind, as in an OpenShift Insights archive."""
    if not isinstance(document, dict) or document.get("kind") or not is_stored(document):
        return ""
    return next((kind for kind, path in _SHAPES.items() if _at(document, *path) is not None), "")


def is_idle_hook(document: Fields) -> bool:
    """`helm template` also prints the hooks of tests, rollbacks and deletions."""
    events = _at(document, "metadata", "annotations", "helm.sh/hook")
    if not isinstance(events, str) or is_stored(document):
        return False
    return _HOOKS_OF_A_RELEASE.isdisjoint(event.strip().lower() for event in events.split(","))


def kind_of(name: str, document: Fields, place: str) -> Kind | None:
    """None for one that is not read."""
    if name == "ConfigMap":
        if _at(document, "metadata", "name") == AUTOSCALER_STATUS_NAME:
            return AUTOSCALER_STATUS
        label = _at(document, "metadata", "labels", settings_map.LABEL)
        return settings_map.KIND if label == settings_map.APP else None
    api_version = str(document.get("apiVersion") or "")
    kind, group = workload_api.READABLE.get(name), api_version.rpartition("/")[0]
    if kind in OF_AUTOSCALERS:  # OpenShift and Config Connector have a NodePool too
        return kind if kind and group == kind.api_version.rpartition("/")[0] else None
    # Knative has a Service of its own, Longhorn a Node, and Volcano a Job.
    if "." in group and not group.endswith(".k8s.io"):
        return None
    unknown = kind is None and not name.endswith("List") and not is_stored(document)
    if unknown and (meant := _misspelt(name)):
        raise BadInput(f"{place}: kind: {name!r} is spelt {meant}")
    return kind


@lru_cache
def _misspelt(name: str) -> str | None:
    plain = unicodedata.normalize("NFKC", name).lower()
    close = difflib.get_close_matches(plain, _SPELLINGS, n=1, cutoff=0.85)
    return _SPELLINGS[close[0]] if close else None
