"""Pods arrive at 20 a second on 300 nodes, and the leader gets SIGTERM or SIGKILL.

A standby is already running, as in a rolling upgrade. The pause is the longest time between two
binds. Both schedulers have a lease of 15 s.
"""

import signal
from itertools import pairwise

from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from spread_scheduler.sandbox.waiting import wait_for
from tests.benchmarks import populations
from tests.benchmarks.background import in_background, paced
from tests.benchmarks.binds import PODS, observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.states import fresh_plane

NODES = 300
A_SECOND = 20
BEFORE, AFTER = 100, 200

CASES = {"upgrade": signal.SIGTERM, "crash": signal.SIGKILL}
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = [Target("pause s", "upgrade", at_most=3), Target("pause s", "crash", at_most=20)]


def measure(case, contender, scale):
    async def create(index):
        await plane.api.client.request("POST", PODS, body=web_pod(**web_row(index)))

    with (
        fresh_plane("failover", populations.services(), [populations.nodes(scale(NODES))]) as plane,
        observe_binds(plane.api) as binds,
    ):
        leader = _replica(plane, contender)
        await_start_up(plane, leader, binds)
        standby = _replica(plane, contender)
        before, count = scale(BEFORE), scale(BEFORE + AFTER)
        with in_background(plane.api, paced(A_SECOND, create, range(count))):
            binds.wait(before, leader)
            leader.signal(CASES[case])
            binds.wait(count, standby)
        require_sound(plane.api)
    return {"pause s": max(b - a for a, b in pairwise(sorted(binds.times.values())))}


def _replica(plane, contender):
    """Returns once it contends for the lease with its cache filled."""
    if contender == OURS:
        process = plane.start_scheduler(flags=())
        process.wait_for("ready")
        return process
    process = plane.start_kube_scheduler(
        {"profiles": [{"schedulerName": SCHEDULER_NAME}], "leaderElection": {"leaderElect": True}}
    )
    wait_for("kube-scheduler", lambda: "to acquire leader lease" in process.output())
    return process
