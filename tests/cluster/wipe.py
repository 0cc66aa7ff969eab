"""Returns a control plane to how it started, far faster than starting another."""

from contextlib import suppress

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.waiting import wait_for

SYSTEM_NAMESPACES = {"kube-system", "kube-public", "kube-node-lease"}
BUILT_IN = {("Service", "kubernetes")} | {
    ("Namespace", name) for name in ("default", *SYSTEM_NAMESPACES)
}
NUMEROUS = {"Pod", "Event", "Node"}
AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}


def wipe(api):
    # Controllers go on creating for a moment, so sweep until a whole pass finds nothing.
    wait_for("an empty cluster", lambda: not sum(_sweep(api, kind) for kind in KINDS))


def _sweep(api, kind):
    try:
        listed = api.list(kind, None, labels="kubernetes.io/bootstrapping!=rbac-defaults")
    except ApiError as error:
        if error.status != 404:  # an older server lacks some kinds
            raise
        return 0
    found = [obj["metadata"] for obj in listed if not _is_built_in(kind, obj["metadata"])]
    if kind in NUMEROUS:
        for namespace in {metadata.get("namespace") for metadata in found}:
            api.request("DELETE", KINDS[kind].path(namespace), AT_ONCE)
    for metadata in found:
        with suppress(ApiError):
            _remove(api, kind, metadata)
    return len(found)


def _remove(api, kind, metadata):
    name, namespace = metadata["name"], metadata.get("namespace")
    if metadata.get("finalizers"):
        api.patch(kind, name, {"metadata": {"finalizers": None}}, namespace)
    if kind not in NUMEROUS:
        api.delete(kind, name, namespace)
    if kind == "Namespace":
        finalized = api.get(kind, name) | {"spec": {"finalizers": []}}
        api.request("PUT", KINDS[kind].path(None, name, "finalize"), finalized)


def _is_built_in(kind, metadata):
    return (
        (kind, metadata["name"]) in BUILT_IN
        or (kind == "PriorityClass" and metadata["name"].startswith("system-"))
        or (kind in {"ConfigMap", "Lease"} and metadata["namespace"] in SYSTEM_NAMESPACES)
    )
