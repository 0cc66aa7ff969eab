"""300 urgent pods arrive at once on 5,000 nodes, each full with four pods of lower priority.

One victim makes room for one pod, and has no grace period. Timed from arrival to the last bind.
"""

import time

from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up, started
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, node_name, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.stamping import Copies, Mould
from tests.benchmarks.states import fresh_plane
from tests.benchmarks.usage import cpu_seconds

URGENT = 300
PODS_A_NODE = 4

CASES = ("full",)
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = [Target("pods/s", "full", ("full", KUBE), at_least=1)]


def _modest(name, app, node):
    status = {"phase": "Running", "startTime": "2025-01-01T00:00:00Z"}
    return web_pod(name, app, on=node, cpu="2", terminationGracePeriodSeconds=0, status=status)


def _urgent(name):
    return web_pod(name, "urgent", cpu="2", priorityClassName="urgent")


def measure(case, contender, scale):
    nodes = populations.nodes(scale(NODES))
    seats = range(len(nodes.rows) * PODS_A_NODE)
    modest = Copies(_modest, [web_row(i) | {"node": node_name(i // PODS_A_NODE)} for i in seats])
    urgent = Copies(_urgent, [{"name": f"urgent-{index:03}"} for index in range(scale(URGENT))])
    with (
        fresh_plane(
            "preemption", [objects.priority_class("urgent", 1000)], [nodes, modest]
        ) as plane,
        observe_binds(plane.api) as binds,
    ):
        mould = Mould(plane, urgent)
        with started(plane, contender) as process:
            await_start_up(plane, process, binds)
            start, cpu = time.monotonic(), cpu_seconds(process)
            mould.write(urgent.rows)
            binds.wait(len(urgent.rows), process)
            cpu = cpu_seconds(process) - cpu
        require_sound(plane.api)
        survivors = plane.api.list("Pod", labels="app,app!=urgent")
    return {
        "pods/s": len(urgent.rows) / (max(binds.times.values()) - start),
        "CPU ms/pod": 1000 * cpu / len(urgent.rows),
        "victims/pod": (len(modest.rows) - len(survivors)) / len(urgent.rows),
    }
