"""600 pods of 50 Services arrive at 20 a second on 5,000 nodes, with the scheduler running.

Timed from just before a pod's create request until a watch shows it bound.
"""

import statistics
import time

from tests.benchmarks import populations
from tests.benchmarks.background import paced
from tests.benchmarks.binds import PODS, observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up, started
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.states import fresh_plane

COUNT = 600
A_SECOND = 20

CASES = ("services",)
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = [Target(f, "services", ("services", KUBE), at_most=1) for f in ("p50 ms", "p99 ms")]


def measure(case, contender, scale):
    with (
        fresh_plane("latency", populations.services(), [populations.nodes(scale(NODES))]) as plane,
        observe_binds(plane.api) as binds,
        started(plane, contender) as process,
    ):
        await_start_up(plane, process, binds)
        figures = time_arrivals(plane, process, binds, scale(COUNT))
        require_sound(plane.api)
    return figures


def time_arrivals(plane, process, binds, count):
    rows = [web_row(index) for index in range(count)]
    sent = {}

    async def create(row):
        sent[row["name"]] = time.monotonic()
        await plane.api.client.request("POST", PODS, body=web_pod(**row))

    plane.api.run(paced(A_SECOND, create, rows))
    binds.wait(len(rows), process)
    waits = [1000 * (binds.times[name] - when) for name, when in sent.items()]
    percentiles = statistics.quantiles(waits, n=100, method="inclusive")
    return {"p50 ms": percentiles[49], "p99 ms": percentiles[98], "slowest ms": max(waits)}
