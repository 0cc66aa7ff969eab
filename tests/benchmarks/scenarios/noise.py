"""3,000 pods of 50 Services arrive at once on 5,000 nodes, under 200 status updates a second.

The updates go to 5,000 running pods and to the nodes, half each. In the second case 2,000 pods
that fit nowhere have been tried and are waiting. Timed from the pods' arrival to the last bind.
"""

import itertools
import time
from datetime import UTC, datetime

from spread_scheduler.sandbox.kinds import KINDS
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
UPDATES_A_SECOND = 200
STRATEGIC_PATCH = "application/strategic-merge-patch+json"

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
        mould, updated = Mould(plane, fitting), []
        with started(plane, contender) as process:
            await_start_up(plane, process, binds)
            wait_for("the unfit pods to be tried", lambda: _refusals(process) >= len(unfit))
            await_idle(plane)
            with in_background(plane.api, _update(plane.api.client, nodes, running, updated)):
                start, cpu, refusals = time.monotonic(), cpu_seconds(process), _refusals(process)
                mould.create(fitting.rows)
                binds.wait(len(fitting.rows), process)
                cpu, refusals = cpu_seconds(process) - cpu, _refusals(process) - refusals
        require_sound(plane.api, may_wait=lambda pod: pod["metadata"]["name"].startswith("unfit"))
    end = max(binds.times.values())
    return {
        "pods/s": len(fitting.rows) / (end - start),
        "updates/s applied": sum(when <= end for when in updated) / (end - start),
        "CPU ms/pod": 1000 * cpu / len(fitting.rows),
        "unfit pods tried again": refusals,
    }


def _unfit(index):
    return web_pod(f"unfit-{index}", f"large-{index % 200}", cpu="64")


def _refusals(process):
    return samples(process, result="unschedulable").get("scheduler_schedule_attempts_total", 0)


async def _update(client, nodes, pods, updated):
    async def patch(target):
        path, field = target
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        body = {"status": {"conditions": [{"type": "Ready", field: now}]}}
        await client.request(
            "PATCH", f"{path}/status", body=body, content_type=STRATEGIC_PATCH, timeout=120
        )
        updated.append(time.monotonic())

    targets = []
    for node, pod in zip(nodes.rows, pods.rows, strict=True):
        targets.append((KINDS["Node"].path(name=node["name"]), "lastHeartbeatTime"))
        targets.append((KINDS["Pod"].path(pod["namespace"], pod["name"]), "lastTransitionTime"))
    await paced(UPDATES_A_SECOND, patch, itertools.cycle(targets))
