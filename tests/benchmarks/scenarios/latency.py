"""600 pods of 50 Services arrive at 20 a second on 5,000 nodes, with the scheduler running.

The cluster is that of `throughput`. A pod is timed from the reply to its creation until a watch
shows it bound. Timed from the request, ours also wait for the webhook, which kube-scheduler lacks.
"""

import statistics
import time

from spread_scheduler.sandbox.webhook import await_webhook
from tests.benchmarks import populations
from tests.benchmarks.background import paced
from tests.benchmarks.binds import PODS, observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up
from tests.benchmarks.managed import DELAYS, is_of_others, managed_cluster
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.usage import cpu_seconds

COUNT = 600
A_SECOND = 20

CASES = DELAYS
CONTENDERS = (OURS, KUBE)
RUNS = 3
TARGETS = [Target(f, case, (case, KUBE), at_most=1) for case in CASES for f in ("p50 ms", "p99 ms")]


def measure(case, contender, scale):
    services, nodes, count = populations.services(), populations.nodes(scale(NODES)), scale(COUNT)
    with (
        managed_cluster("latency", DELAYS[case], contender, services, [nodes]) as cluster,
        observe_binds(cluster.api) as binds,
        cluster.started(contender) as process,
    ):
        await_start_up(cluster.plane, process, binds)
        if contender == OURS:
            await_webhook(cluster.api)
        with cluster.busy_default_scheduler():
            before = cpu_seconds(process)
            figures = time_arrivals(cluster.plane, process, binds, count)
            cpu = cpu_seconds(process) - before
        require_sound(cluster.api, may_wait=is_of_others)
    return figures | {"CPU ms/pod": 1000 * cpu / count}


def time_arrivals(plane, process, binds, count):
    rows = [web_row(index) for index in range(count)]
    sent, created = {}, {}

    async def create(row):
        sent[row["name"]] = time.monotonic()
        await plane.api.client.request("POST", PODS, body=web_pod(**row))
        created[row["name"]] = time.monotonic()

    plane.api.run(paced(A_SECOND, create, rows))
    binds.wait(len(rows), process)
    figures = {}
    for suffix, starts in (("", created), (" from the request", sent)):
        waits = [1000 * (binds.times[name] - when) for name, when in starts.items()]
        percentiles = statistics.quantiles(waits, n=100, method="inclusive")
        figures |= {f"p50 ms{suffix}": percentiles[49], f"p99 ms{suffix}": percentiles[98]}
    return figures
