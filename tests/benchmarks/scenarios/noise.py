"""3,000 pods of 50 Services arrive at once on 5,000 nodes, under 200 status updates a second.

The updates go to 5,000 running pods and to the nodes, half each. They are written to etcd, since
as patches they alone would keep a small machine busy. In the second case 2,000 pods that fit
nowhere have been tried and are waiting. Timed from the pods' arrival to the last bind.
"""

import asyncio
import itertools
import time

from spread_scheduler.sandbox.waiting import wait_for
from tests.benchmarks import lifelike, populations
from tests.benchmarks.background import in_background, paced
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import OURS, await_start_up, started
from tests.benchmarks.metrics import samples
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.stamping import Copies, Mould
from tests.benchmarks.states import await_idle, fresh_plane
from tests.benchmarks.usage import cpu_seconds

FITTING, UNFIT, RUNNING = 3000, 2000, 5000
UPDATES_A_SECOND, BATCH = 200, 5

CASES = ("updates", "updates-and-unfit")
CONTENDERS = (OURS,)
RUNS = 1
TARGETS = [Target("pods/s", "updates-and-unfit", ("updates", OURS), at_least=0.8)]


def measure(case, contender, scale):
    nodes = populations.nodes(scale(NODES), lifelike.node)
    *owners, running = populations.running_workloads(scale(RUNNING), scale(NODES))
    created = populations.namespaces() + populations.services()
    unfit = [_unfit(index) for index in range(scale(UNFIT))] if case != "updates" else []
    fitting = Copies(web_pod, [web_row(index) for index in range(scale(FITTING))])
    with (
        fresh_plane(case, created + unfit, [nodes, *owners, running]) as plane,
        observe_binds(plane.api) as binds,
    ):
        mould, applied = Mould(plane, fitting), []
        updaters = [_updater(plane, nodes), _updater(plane, running)]
        with started(plane, contender) as process:
            await_start_up(plane, process, binds)
            wait_for("the unfit pods to be tried", lambda: _refusals(process) >= len(unfit))
            await_idle(plane)
            with in_background(plane.api, _keep_updating(updaters, applied)):
                start, cpu, refusals = time.monotonic(), cpu_seconds(process), _refusals(process)
                mould.write(fitting.rows)
                binds.wait(len(fitting.rows), process)
                cpu, refusals = cpu_seconds(process) - cpu, _refusals(process) - refusals
        require_sound(plane.api, may_wait=lambda pod: pod["metadata"]["name"].startswith("unfit"))
    end = max(binds.times.values())
    return {
        "pods/s": len(fitting.rows) / (end - start),
        "updates/s applied": BATCH * sum(when <= end for when in applied) / (end - start),
        "CPU ms/pod": 1000 * cpu / len(fitting.rows),
        "unfit pods tried again": refusals,
    }


def _unfit(index):
    return web_pod(f"unfit-{index}", f"large-{index % 200}", cpu="64")


def _refusals(process):
    return samples(process, result="unschedulable").get("scheduler_schedule_attempts_total", 0)


def _updater(plane, copies):
    """A function that gives the next few of these objects a status that they have not had."""

    def build(report, **row):
        manifest = copies.build(**row)
        manifest["status"]["conditions"][-1]["message"] = report
        return manifest

    rows = (
        row | {"report": f"report {n:07}"} for n, row in enumerate(itertools.cycle(copies.rows))
    )
    sample = next(rows)
    mould = Mould(plane, Copies(build, [sample | {"name": "x" * len(sample["name"])}]))
    return lambda: mould.write(list(itertools.islice(rows, BATCH)))


async def _keep_updating(updaters, applied):
    async def update(updater):
        async with one_at_a_time:
            await asyncio.to_thread(updater)
        applied.append(time.monotonic())

    one_at_a_time = asyncio.Lock()
    await paced(UPDATES_A_SECOND / BATCH, update, itertools.cycle(updaters))
