"""The contender and a kube-scheduler fill the same 100 nodes, which hold four pods each.

Each gets half of the 400 pods: all at once, or in pairs at 20 pods a second. A node ends overfull
when both took its last room. Our window runs from a decision to the reply to its bind.
"""

import asyncio

from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from tests.benchmarks import populations
from tests.benchmarks.background import paced
from tests.benchmarks.binds import PODS, observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up, started
from tests.benchmarks.metrics import samples
from tests.benchmarks.placements import overfull
from tests.benchmarks.populations import web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.states import fresh_plane

NODES, PODS_A_NODE = 100, 4
RIVAL = "default-scheduler"

CASES = {"burst": float("inf"), "steady": 20}
CONTENDERS = (OURS, KUBE)
RUNS = 5
TARGETS = [Target("overfull nodes", c, (c, KUBE), at_most=1, per_at_least=1) for c in CASES]


def measure(case, contender, scale):
    nodes = populations.nodes(scale(NODES))
    count = len(nodes.rows) * PODS_A_NODE
    pairs = [{index: SCHEDULER_NAME, index + 1: RIVAL} for index in range(0, count, 2)]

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
        fresh_plane("race", stamped=[nodes]) as plane,
        observe_binds(plane.api) as binds,
        started(plane, contender) as process,
    ):
        await_start_up(plane, process, binds)
        await_start_up(plane, plane.start_kube_scheduler(), binds, RIVAL)
        plane.api.run(paced(CASES[case] / 2, create, pairs))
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
