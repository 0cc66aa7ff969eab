"""A client that decides nothing: it deals the waiting pods over the nodes, and posts events."""

import asyncio
import itertools
import sys
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import uvloop

from spread_scheduler.kube.client import connect, path

IN_FLIGHT = 64


async def main(kubeconfig):
    async with connect(kubeconfig) as client:
        nodes, pods = await _list(client, "nodes"), await _list(client, "pods", "default")
        work = zip(pods, itertools.cycle(nodes))
        await asyncio.gather(*(_place(client, work) for _ in range(IN_FLIGHT)))
    # What it has used is read from the running process.
    await asyncio.Future()


async def _list(client, plural, namespace=""):
    reply = await client.request("GET", path("v1", plural, namespace), timeout=120)
    found = [item["metadata"] for item in msgspec.json.decode(reply)["items"]]
    return [{key: one.get(key) for key in ("namespace", "name", "uid")} for one in found]


async def _place(client, work):
    for pod, node in work:
        namespace, name = pod["namespace"], pod["name"]
        binding = {"metadata": pod, "target": {"kind": "Node", "name": node["name"]}}
        await client.request("POST", path("v1", "pods", namespace, name, "binding"), body=binding)
        event = {
            "metadata": {"name": f"{name}.scheduled"},
            "eventTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "regarding": {"apiVersion": "v1", "kind": "Pod", **pod},
            "type": "Normal",
            "reason": "Scheduled",
            "action": "Binding",
            "note": f"Successfully assigned {namespace}/{name} to {node['name']}",
            "reportingController": "ceiling",
            "reportingInstance": "ceiling",
        }
        await client.request("POST", path("events.k8s.io/v1", "events", namespace), body=event)


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1])))
