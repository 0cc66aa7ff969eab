"""5,000 nodes, 150,000 running pods, and a ReplicaSet and a Service for every ten of them.

A pod is 11 kB of JSON, a node 7 kB. One pod waits when the scheduler is launched. Ours is then
made to list everything again, and its peak memory covers both lists. Its Lease is watched and
/healthz asked four times a second throughout.
"""

import asyncio
import itertools
import signal
import time

import aiohttp

from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.waiting import wait_for
from tests import objects
from tests.benchmarks import lifelike, populations
from tests.benchmarks.background import in_background
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import KUBE, OURS, started
from tests.benchmarks.metrics import samples
from tests.benchmarks.populations import NODES
from tests.benchmarks.results import Target
from tests.benchmarks.states import fresh_plane
from tests.benchmarks.usage import available_mib, cpu_seconds, peak_mib

PODS = 150_000
NEEDED_MIB = 18 * 1024
RENEW_DEADLINE_SECONDS = 10
KUBELET_PROBE_TIMEOUT_SECONDS = 1

CASES = ("largest",)
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = [
    Target("peak MiB", "largest", ("largest", KUBE), at_most=0.1),
    Target("s to first bind", "largest", ("largest", KUBE), at_most=0.7),
    Target("longest s between renewals", "largest", at_most=RENEW_DEADLINE_SECONDS),
    Target("slowest probe s", "largest", at_most=KUBELET_PROBE_TIMEOUT_SECONDS),
    Target("failed probes", "largest", at_most=0),
]


def largest_plane(scale):
    if available_mib() < scale(NEEDED_MIB):
        raise RuntimeError(f"needs {scale(NEEDED_MIB):,} MiB of free memory; try a lower --scale")
    nodes = populations.nodes(scale(NODES), lifelike.node)
    stamped = [nodes, *populations.running_workloads(scale(PODS), scale(NODES))]
    return fresh_plane("size", populations.namespaces(), stamped)


def measure(case, contender, scale):
    with largest_plane(scale) as plane, observe_binds(plane.api) as binds:
        plane.api.create(objects.pod("first"))
        launch = time.monotonic()
        with started(plane, contender, "tests.benchmarks.relisting") as process:

            def first_list():
                binds.wait(1, process)
                return {
                    "s to first bind": binds.times["first"] - launch,
                    "CPU s to first bind": cpu_seconds(process),
                    "peak MiB at first bind": peak_mib(process),
                }

            figures = first_list() if contender == KUBE else _watched(plane, process, first_list)
            return figures | {"peak MiB": peak_mib(process)}


def _watched(plane, process, first_list):
    launch, renewals, probes = time.monotonic(), [], []
    with (
        in_background(plane.api, _note_renewals(plane.api.client, renewals)),
        in_background(plane.api, _probe(process.url, probes)),
    ):
        figures = first_list() | {"s to list again": _list_again(process)}
        renewals.append(time.monotonic())
    # Until Python has started there is no server to ask.
    served = list(itertools.dropwhile(lambda probe: probe[1] is None, probes))
    return figures | {
        "s to first renewal": renewals[0] - launch,
        "longest s between renewals": max(b - a for a, b in itertools.pairwise(renewals)),
        "s to first probe": served[0][0] - launch,
        "slowest probe s": max(took for _, _, took in served),
        "failed probes": sum(status != 200 for _, status, _ in served),
    }


def _list_again(process):
    def is_fresh():
        return samples(process)["spread_scheduler_cache_fresh"]

    start = time.monotonic()
    process.signal(signal.SIGUSR1)
    wait_for("the list to start", lambda: not is_fresh())
    wait_for("the list to end", is_fresh, timeout=900)
    return time.monotonic() - start


async def _note_renewals(client, renewals):
    params = {"fieldSelector": f"metadata.name={SCHEDULER_NAME}", "resourceVersion": "0"}
    async with client.stream(KINDS["Lease"].path("default"), params | {"watch": "true"}) as lines:
        async for _ in lines:
            renewals.append(time.monotonic())


async def _probe(url, probes):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        while True:
            start = time.monotonic()
            try:
                async with session.get(f"{url}/healthz") as reply:
                    status = reply.status
            except aiohttp.ClientError:
                status = None
            probes.append((start, status, time.monotonic() - start))
            await asyncio.sleep(0.25)
