"""Karpenter's objects, as the stand-in and the real program both have them."""

from contextlib import suppress

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.api import MERGE_PATCH, Api, Object, Objects
from spread_scheduler.sandbox.autoscalers.supply import CAPACITY_TYPE, Supply
from spread_scheduler.sandbox.manifests import ZONE, present
from spread_scheduler.sandbox.resources import Kind
from spread_scheduler.sandbox.waiting import wait_for

API_VERSION = "karpenter.sh/v1"
NODE_POOLS = Kind(API_VERSION, "nodepools", False)
NODE_CLAIMS = Kind(API_VERSION, "nodeclaims", False)
POOL = "default"
_DEFINITIONS = Kind("apiextensions.k8s.io/v1", "customresourcedefinitions", False)


def requirement(key: str, *values: str) -> Object:
    return {"key": key, "operator": "In", "values": sorted(set(values))}


def node_pool(supply: Supply) -> Object:
    """As most people write one, it names zones only if it is confined to some."""
    requirements = [requirement(CAPACITY_TYPE, *(each.capacity_type for each in supply.offerings))]
    if supply.pool_zones:
        requirements.append(requirement(ZONE, *supply.pool_zones))
    template = {
        "metadata": {"annotations": {"example.com/image": str(supply.image)}},
        "spec": {"requirements": requirements},
    }
    limits = None if supply.cpu_limit is None else {"cpu": str(supply.cpu_limit)}
    spec = present(template=template, limits=limits)
    return {"apiVersion": API_VERSION, "kind": "NodePool", "metadata": {"name": POOL}, "spec": spec}


def put(api: Api, kind: Kind, manifest: Object) -> None:
    """Creates the object, or brings it up to date."""
    path = kind.path(manifest["metadata"].get("namespace"), manifest["metadata"]["name"])
    params = {"fieldManager": "sandbox", "force": "true"}
    api.request("PATCH", path, manifest, params=params, content_type="application/apply-patch+yaml")


def schemaless_definition(name: str, kind: Kind) -> Object:
    group, version = kind.api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": _DEFINITIONS.api_version,
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"kind": name, "plural": kind.plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def install(api: Api, definitions: Objects) -> None:
    for definition in definitions:
        api.request("POST", _DEFINITIONS.path(), definition)
    kinds = list(map(_kind_of, definitions))
    wait_for("Karpenter's kinds", lambda: all(_list(api, kind) is not None for kind in kinds))


def uninstall(api: Api, definitions: Objects) -> None:
    def is_gone(definition: Object) -> bool:
        kind, no_finalizers = _kind_of(definition), {"metadata": {"finalizers": None}}
        for each in _list(api, kind) or []:
            with suppress(ApiError):
                path = kind.path(None, each["metadata"]["name"])
                api.request("PATCH", path, no_finalizers, content_type=MERGE_PATCH)
        try:
            api.request("DELETE", _DEFINITIONS.path(None, definition["metadata"]["name"]))
        except ApiError as error:
            return error.is_missing
        return False

    wait_for("Karpenter's kinds to go", lambda: sum(map(is_gone, definitions)) == len(definitions))


def _kind_of(definition: Object) -> Kind:
    spec = definition["spec"]
    return Kind(f"{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["plural"], False)


def _list(api: Api, kind: Kind) -> Objects | None:
    """None while the kind is not served."""
    try:
        return list(api.request("GET", kind.path())["items"])
    except ApiError:
        return None
