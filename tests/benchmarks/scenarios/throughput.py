"""A backlog of 5,000 pods waits for 5,000 nodes in three zones. Every placement is checked.

The chart is installed, a default scheduler binds 20 pods a second on the same nodes, and the API
server is 2, 10 or 20 ms away from everybody, there and back.

Pods a second count from the first bind to the last. Events put off past the last bind show in the
rate to the last event, and work done before the first in the rate from launch. CPU time is the
whole process's, from its launch until its events are out: start-up is included.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from spread_scheduler.sandbox.resources import KINDS
from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import CEILING, KUBE, OURS
from tests.benchmarks.managed import DELAYS, is_of_others, managed_cluster
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.states import plane_cpu_seconds
from tests.benchmarks.usage import cpu_seconds, peak_mib

PODS = 5000
EVENTS_GIVEN_UP_SECONDS = 5
RATE, RATE_WITH_EVENTS, CPU = "pods/s", "pods/s to last event", "CPU ms/pod"


class Workload(NamedTuple):
    title: str
    pod: Callable[[int], dict]
    has_services: bool = False


def _ordinary(index):
    return web_pod(**web_row(index))


def _apart(index):
    row = web_row(index)
    return web_pod(**row, affinity=objects.anti_affinity(objects.term({"app": row["app"]})))


def _constrained(index):
    row = web_row(index)
    own = {"app": row["app"]}
    constraints = [objects.spread(own), objects.spread(own, objects.HOST, when="ScheduleAnyway")]
    return web_pod(**row, topologySpreadConstraints=constraints)


def _unlike(index):
    name = web_row(index)["name"]
    requests = {"cpu": f"{100 + index % 100}m", "memory": f"{128 + index // 100}Mi"}
    apart = objects.anti_affinity(objects.term({"app": name}))
    return web_pod(name, name, affinity=apart, **requests)


WORKLOADS = {
    "plain": Workload("Plain pods", _ordinary),
    "services": Workload("50 Services, default spreading", _ordinary, has_services=True),
    "anti-affinity": Workload("Required anti-affinity by host", _apart),
    "constraints": Workload("Hard zone and soft host constraints", _constrained),
    "unlike": Workload("No two alike, each with anti-affinity", _unlike),
}
CASES = {f"{workload}-{delay}": (workload, delay) for delay in DELAYS for workload in WORKLOADS}
CONTENDERS = (OURS, KUBE, CEILING)
RUNS = 3
# The ceiling reads no spec, so one workload tells it. The smallest pods put it highest.
LEFT_OUT = {(case, CEILING) for case, (workload, _) in CASES.items() if workload != "plain"}


def _targets(case, workload, delay):
    times = {"plain": 1.5, "services": 3}.get(workload, 4)
    yield Target(RATE, case, (case, KUBE), at_least=times)
    yield Target(RATE, case, (f"plain-{delay}", CEILING), at_least=0.85)
    if workload == "plain":
        yield Target(CPU, case, (case, KUBE), at_most=0.5)


TARGETS = [target for case, parts in CASES.items() for target in _targets(case, *parts)]


def backlog(workload, delay, contender, scale):
    created = [WORKLOADS[workload].pod(index) for index in range(scale(PODS))]
    if WORKLOADS[workload].has_services:
        created += populations.services()
    nodes = populations.nodes(scale(NODES))
    return managed_cluster(workload, DELAYS[delay], contender, created, [nodes])


def measure(case, contender, scale):
    count = scale(PODS)
    with backlog(*CASES[case], contender, scale) as cluster, observe_binds(cluster.api) as binds:
        plane = cluster.plane
        with cluster.busy_default_scheduler() as others, cluster.started(contender) as process:
            launch = time.monotonic()
            binds.wait(1, process)
            start_up_cpu, plane_before = cpu_seconds(process), plane_cpu_seconds(plane)
            binds.wait(count, process)
            events, last_event = _await_events(plane.api, count)
            cpu, plane_cpu = cpu_seconds(process), plane_cpu_seconds(plane) - plane_before
            memory = peak_mib(process)
        require_sound(plane.api, may_wait=is_of_others)
    first, last = min(binds.times.values()), max(binds.times.values())
    return {
        RATE: (count - 1) / (last - first),
        RATE_WITH_EVENTS: (count - 1) / (last_event - first),
        "pods/s from launch to last event": count / (last_event - launch),
        "events posted": events,
        CPU: 1000 * cpu / count,
        "of which before first bind": 1000 * start_up_cpu / count,
        "API server and etcd CPU ms/pod": 1000 * plane_cpu / count,
        "peak MiB": memory,
        "default scheduler's pods/s": others.rate_between(first, last_event),
    }


def _await_events(api, expected):
    """How many came, and when the last did. A scheduler may drop some."""
    seen, when = 0, time.monotonic()
    while seen < expected and time.monotonic() - when < EVENTS_GIVEN_UP_SECONDS:
        page = api.request("GET", KINDS["Event"].path("default"), params={"limit": "1"})
        count = len(page["items"]) + page["metadata"].get("remainingItemCount", 0)
        if count > seen:
            seen, when = count, time.monotonic()
        time.sleep(0.2)  # counting costs etcd more than an event does
    return seen, when
