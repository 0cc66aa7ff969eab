"""Follows the EndpointSlices, which say how many Ready pods are behind each Service."""

import json
from collections import defaultdict
from contextlib import contextmanager

from spread_scheduler.sandbox.resources import KINDS
from tests.benchmarks.background import in_background
from tests.cluster.observe import eventually


class ReadyEndpoints:
    def __init__(self):
        self._slices = defaultdict(dict)
        self._counts = defaultdict(list)

    def note(self, event):
        metadata = event["object"]["metadata"]
        service = metadata["labels"]["kubernetes.io/service-name"]
        endpoints = event["type"] != "DELETED" and event["object"].get("endpoints")
        self._slices[service][metadata["name"]] = sum(
            endpoint["conditions"]["ready"] for endpoint in endpoints or ()
        )
        self._counts[service].append(sum(self._slices[service].values()))

    def since_full(self, service, replicas):
        """The fewest since the Service first had this many."""
        counts = self._counts[service]
        eventually(lambda: replicas in counts)
        return min(counts[counts.index(replicas) :])


@contextmanager
def ready_endpoints(api):
    watching = ReadyEndpoints()

    async def follow():
        params = {"watch": "true", "resourceVersion": "0"}
        async with api.client.stream(KINDS["EndpointSlice"].path("default"), params) as stream:
            unfinished = b""
            async for chunk in stream.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    watching.note(json.loads(line))

    with in_background(api, follow()):
        yield watching
