"""Puts a scenario on the API server, and reads it back as the operator does."""

import asyncio
import urllib.request

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.kube.client import path
from spread_scheduler.kube.listing import list_all
from spread_scheduler.model.kinds import KINDS as ALL_WATCHED
from spread_scheduler.sandbox.api import MERGE_PATCH
from spread_scheduler.sandbox.resources import KINDS

IN_FLIGHT = 8
TIMEOUT = 120
WATCHED = [kind for kind in ALL_WATCHED if not kind.optional]
# To etcd, nodes are minions.
ETCD_FOLDERS = ["minions", *(kind.plural for kind in WATCHED if kind.name != "Namespace")]


def stage(plane, manifests):
    """Unlike a plain create, this gives each object its status, its owner and its deletion."""
    api = plane.api
    _empty(plane)
    owned = [each for each in manifests if "ownerReferences" in each["metadata"]]
    others = [each for each in manifests if "ownerReferences" not in each["metadata"]]
    uids = api.run(_create_all(api.client, others))
    for each in owned:
        for owner in each["metadata"]["ownerReferences"]:
            owner["uid"] = uids[owner["name"]]
    api.run(_create_all(api.client, owned))


def _empty(plane):
    """In etcd itself, since deleting through the API would take as long as the comparison."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for folder in ETCD_FOLDERS:
        keys = {"key": f"/registry/{folder}/", "range_end": f"/registry/{folder}0"}
        body = msgspec.json.encode({name: key.encode() for name, key in keys.items()})
        direct.open(f"{plane.etcd_url}/v3/kv/deleterange", body, TIMEOUT).close()


async def _create_all(client, manifests):
    remaining, uids = iter(manifests), {}

    async def create_remaining():
        for manifest in remaining:
            uids[manifest["metadata"]["name"]] = await _create(client, manifest)

    await asyncio.gather(*(create_remaining() for _ in range(IN_FLIGHT)))
    return uids


async def _create(client, manifest):
    kind, metadata = KINDS[manifest["kind"]], manifest["metadata"]
    namespace, name = metadata.get("namespace"), metadata["name"]
    strict = {"params": {"fieldValidation": "Strict"}, "timeout": TIMEOUT}
    stored = await client.request("POST", kind.path(namespace), body=manifest, **strict)
    if "status" in manifest and manifest["kind"] != "Node":
        status, where = {"status": manifest["status"]}, kind.path(namespace, name, "status")
        await client.request("PATCH", where, body=status, content_type=MERGE_PATCH, **strict)
    if "deletionTimestamp" in metadata:
        slowly = {"gracePeriodSeconds": 3600}
        await client.request("DELETE", kind.path(namespace, name), body=slowly, timeout=TIMEOUT)
    return msgspec.json.decode(stored)["metadata"]["uid"]


def read_back(api):
    objects = []
    for kind in WATCHED:
        where = path(kind.api_version, kind.plural)
        api.run(
            list_all(
                api.client, where, kind.wire, objects.append, field_selector=kind.field_selector
            )
        )
    return objects


def cluster_of(objects):
    handlers = EventHandlers(Cluster())
    for each in objects:
        handlers.apply(each)
    return handlers.cluster
