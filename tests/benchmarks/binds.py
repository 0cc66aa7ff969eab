"""Notes when each pod of a namespace is bound.

It shares the cores with what it times, so it asks for metadata only, and only of bound pods. No
scheduler uses that encoding: none gains from bytes that the API server has already made for us.
"""

import time
from contextlib import contextmanager

import aiohttp
import msgspec

from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.waiting import wait_for
from tests.benchmarks.background import in_background

PODS = KINDS["Pod"].path("default")
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class Metadata(msgspec.Struct, rename="camel"):
    name: str
    resource_version: str


class Pod(msgspec.Struct):
    metadata: Metadata


class Change(msgspec.Struct):
    type: str
    object: Pod


class Binds:
    def __init__(self, times, watch):
        self.times = times
        self._watch = watch

    def wait(self, count, process, timeout=900):
        """Until that many pods have been bound in all."""

        def are_bound():
            process.require_running()
            return len(self.times) >= count or self._watch.done()

        wait_for(f"{count} pods to be bound", are_bound, timeout)
        if self._watch.done():
            self._watch.result()

    def rate_between(self, start, end):
        return sum(start <= when <= end for when in list(self.times.values())) / (end - start)


@contextmanager
def observe_binds(api, namespace="default"):
    times, path = {}, KINDS["Pod"].path(namespace)
    version = api.request("GET", path, params={"limit": "1"})["metadata"]["resourceVersion"]
    with in_background(api, _follow(api.client, path, version, times)) as watch:
        yield Binds(times, watch)


async def _follow(client, path, version, times):
    login = client.credentials()
    headers = {"Authorization": login.authorization, "Accept": METADATA_ONLY}
    params = {"watch": "true", "fieldSelector": "spec.nodeName!=", "resourceVersion": version}
    decode = msgspec.json.Decoder(Change).decode
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout()) as session:
        while True:
            async with session.get(client.server + path, params=params, ssl=login.tls) as reply:
                reply.raise_for_status()
                async for line in reply.content:
                    change = decode(line)
                    params["resourceVersion"] = change.object.metadata.resource_version
                    if change.type == "ADDED":
                        times[change.object.metadata.name] = time.monotonic()
