"""Pods arrive at 20 a second on 300 nodes, and the leader gets SIGTERM or SIGKILL.

A standby is already running, as in a rolling upgrade. The pause is the longest time between two
binds. Both schedulers have a lease of 15 s.

`largest` is a crash in the cluster of `size`. Two kube-schedulers do not fit in memory there, so
the leader is a stand-in that only renews the Lease. The pause runs from its last renewal, when the
pods begin to arrive, to the standby's first bind.
"""

import signal
import time
from itertools import pairwise

from spread_scheduler.kube.lease import Lease, LeaseStore
from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from spread_scheduler.sandbox.waiting import wait_for
from tests.benchmarks import populations
from tests.benchmarks.background import in_background, paced
from tests.benchmarks.binds import PODS, observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.scenarios.size import largest_plane
from tests.benchmarks.states import await_idle, fresh_plane

NODES = 300
A_SECOND = 20
BEFORE, AFTER = 100, 200

CASES = {"upgrade": signal.SIGTERM, "crash": signal.SIGKILL, "largest": None}
LEASES = {OURS: ("default", SCHEDULER_NAME), KUBE: ("kube-system", "kube-scheduler")}
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = [Target("pause s", case, (case, KUBE), at_most=1) for case in CASES]


def measure(case, contender, scale):
    if case == "largest":
        return _crash_of_a_stand_in(contender, scale)
    with (
        fresh_plane("failover", populations.services(), [populations.nodes(scale(NODES))]) as plane,
        observe_binds(plane.api) as binds,
    ):
        leader = _replica(plane, contender)
        await_start_up(plane, leader, binds)
        standby = _replica(plane, contender)
        before, count = scale(BEFORE), scale(BEFORE + AFTER)
        with _arrivals(plane, count):
            binds.wait(before, leader)
            leader.signal(CASES[case])
            binds.wait(count, standby)
        require_sound(plane.api)
    return {"pause s": max(b - a for a, b in pairwise(sorted(binds.times.values())))}


def _crash_of_a_stand_in(contender, scale):
    with largest_plane(scale) as plane, observe_binds(plane.api) as binds:
        lease = plane.api.run(_stand_in(plane.api.client, *LEASES[contender]))
        with in_background(plane.api, lease.run()):
            wait_for("the stand-in to lead", lease.held)
            standby = _replica(plane, contender)
            await_idle(plane)
            _await_renewal(plane.api, *LEASES[contender])
        crashed = time.monotonic()
        with _arrivals(plane, count=60 * A_SECOND):
            binds.wait(1, standby)
    return {"pause s": min(binds.times.values()) - crashed}


async def _stand_in(client, namespace, name):
    return Lease(LeaseStore(client, namespace, name), "stand-in")


def _await_renewal(api, namespace, name):
    before = api.get("Lease", name, namespace)
    while api.get("Lease", name, namespace) == before:
        time.sleep(0.02)


def _arrivals(plane, count):
    async def create(index):
        await plane.api.client.request("POST", PODS, body=web_pod(**web_row(index)))

    return in_background(plane.api, paced(A_SECOND, create, range(count)))


def _replica(plane, contender):
    """Returns once it contends for the lease with its cache filled."""
    if contender == OURS:
        process = plane.start_scheduler(flags=())
        process.wait_for("ready", timeout=900)
        return process
    process = plane.start_kube_scheduler(
        {"profiles": [{"schedulerName": SCHEDULER_NAME}], "leaderElection": {"leaderElect": True}}
    )
    wait_for("kube-scheduler", lambda: "to acquire leader lease" in process.output(), 900)
    return process
