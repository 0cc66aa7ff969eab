"""The contender and a kube-scheduler fill the same 100 nodes, which hold four pods each.

Each gets half of the 400 pods: all at once, or in pairs at 20 pods a second. A node ends overfull
when both took its last room. Our window runs from a decision to the reply to its bind. The API
server is 2 or 20 ms away from both.
"""

import asyncio

from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from tests.benchmarks import populations
from tests.benchmarks.background import paced
from tests.benchmarks.binds import PODS, observe_binds
from tests.benchmarks.contenders import DEFAULT_SCHEDULER, KUBE, OURS, await_start_up
from tests.benchmarks.managed import managed_cluster
from tests.benchmarks.metrics import samples
from tests.benchmarks.placements import overfull
from tests.benchmarks.populations import web_pod, web_row
from tests.benchmarks.results import Target

NODES, PODS_A_NODE = 100, 4

ARRIVALS = {"burst": float("inf"), "steady": 20}
CASES = {f"{name}-{ms}ms": (ARRIVALS[name], ms) for name in ARRIVALS for ms in (2, 20)}
CONTENDERS = (OURS, KUBE)
RUNS = 5
TARGETS = [Target("overfull nodes", c, (c, KUBE), at_most=1, per_at_least=1) for c in CASES]


def measure(case, contender, scale):
    a_second, round_trip_ms = CASES[case]
    nodes = populations.nodes(scale(NODES))
    count = len(nodes.rows) * PODS_A_NODE
    pairs = [{index: SCHEDULER_NAME, index + 1: DEFAULT_SCHEDULER} for index in range(0, count, 2)]

    async def create(pair):
        await asyncio.gather(
            *(
                plane.api.client.request(
                    "POST", PODS, body=web_pod(**web_row(index), cpu="2", schedulerName=name)
                )
                for index, name in pair.items()
            )
        )

    with (
        managed_cluster("race", round_trip_ms, contender, stamped=[nodes]) as cluster,
        observe_binds(cluster.api) as binds,
        cluster.started(contender) as process,
    ):
        plane = cluster.plane
        await_start_up(plane, process, binds)
        await_start_up(plane, cluster.start_default_scheduler(), binds, DEFAULT_SCHEDULER)
        plane.api.run(paced(a_second / 2, create, pairs))
        # Whatever is overfull leaves as much room elsewhere, so every pod finds a node.
        binds.wait(count, process)
        figures = {"overfull nodes": len(overfull(plane.api.list("Node"), plane.api.list("Pod")))}
        return figures | (_window(process) if contender == OURS else {})


def _window(process):
    attempts, deciding = samples(process, result="scheduled"), samples(process)

    def mean(totals, histogram):
        return totals[f"{histogram}_sum"] / totals[f"{histogram}_count"]

    attempt = mean(attempts, "scheduler_scheduling_attempt_duration_seconds")
    decision = mean(deciding, "scheduler_scheduling_algorithm_duration_seconds")
    return {"mean window ms": 1000 * (attempt - decision)}
