"""A backlog of 5,000 pods of 50 ReplicaSets on 5,000 nodes, while 5 nodes a second change.

In turn a node joins, is relabelled and leaves. Those that join are tainted, so that no pod is lost
when they leave. Pods a second count from the first bind to the last.
"""

import asyncio
import itertools
from contextlib import nullcontext

from spread_scheduler.sandbox.api import MERGE_PATCH
from spread_scheduler.sandbox.resources import KINDS
from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.background import in_background, paced
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import OURS, started
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, SERVICES, ZONES, node_name, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.states import fresh_plane
from tests.benchmarks.usage import cpu_seconds

PODS = 5000
CHANGES_A_SECOND = 5

CASES = ("still", "changing")
CONTENDERS = (OURS,)
RUNS = 3
TARGETS = [Target("pods/s", "changing", ("still", OURS), at_least=0.95)]


def measure(case, contender, scale):
    count, node_count, changes = scale(PODS), scale(NODES), []
    owners = [objects.replica_set(web_row(index)["app"]) for index in range(SERVICES)]
    pods = [web_pod(**web_row(index), owner=owners[index % SERVICES]) for index in range(count)]
    with (
        fresh_plane(
            "changing", populations.services() + pods, [populations.nodes(node_count)]
        ) as plane,
        observe_binds(plane.api) as binds,
    ):
        with started(plane, contender) as process:
            binds.wait(1, process)
            cpu = cpu_seconds(process)
            with (
                in_background(plane.api, _keep_changing(plane.api.client, node_count, changes))
                if case == "changing"
                else nullcontext()
            ):
                binds.wait(count, process)
            cpu = cpu_seconds(process) - cpu
        require_sound(plane.api)
    seconds = max(binds.times.values()) - min(binds.times.values())
    return {
        "pods/s": (count - 1) / seconds,
        "CPU ms/pod": 1000 * cpu / count,
        "node changes/s": len(changes) / seconds,
    }


async def _keep_changing(client, node_count, changes):
    path = KINDS["Node"].path

    async def change(number):
        turn, kind = divmod(number, 3)
        async with in_order:
            if kind == 0:
                joins = objects.node(f"new-{turn}", ZONES[turn % 3], taints=[objects.taint("new")])
                await client.request("POST", path(None), body=joins)
            elif kind == 1:
                label = {"metadata": {"labels": {"turn": str(turn)}}}
                target = path(None, node_name(turn % node_count))
                await client.request("PATCH", target, body=label, content_type=MERGE_PATCH)
            else:
                await client.request("DELETE", path(None, f"new-{turn}"))
        changes.append(number)

    in_order = asyncio.Lock()
    await paced(CHANGES_A_SECOND, change, itertools.count())
