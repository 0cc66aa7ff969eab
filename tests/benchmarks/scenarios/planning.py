"""600 pods arrive at 20 a second on 5,000 nodes, beside 15,000 uneven Deployments.

Each has its two pods in one zone, and the other zones have no room for a third. So with
rebalancing on, the planner tries a move for every one of them, again and again. Timed as `latency`
is, once the planner is at work.
"""

from spread_scheduler.sandbox.waiting import wait_for
from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import OURS, await_start_up
from tests.benchmarks.populations import NODES, ZONES, node_name
from tests.benchmarks.results import Target
from tests.benchmarks.scenarios.latency import COUNT, time_arrivals
from tests.benchmarks.stamping import Copies, uid_for
from tests.benchmarks.states import fresh_plane
from tests.benchmarks.usage import cpu_seconds

WORKLOADS = 15_000
SLOT = "example.com/slot"
STATUS = {"observedGeneration": 1, "replicas": 2}

CASES = ("off", "on")
CONTENDERS = (OURS,)
RUNS = 1
TARGETS = [Target("p99 ms", "on", ("off", OURS), at_most=2)]


def _node(name, zone, slots):
    return objects.node(name, zone, resources={SLOT: slots})


def _deployment(name):
    return objects.deployment(name, 2) | {"status": STATUS | {"updatedReplicas": 2}}


def _owned_by(kind, name, uid):
    owner = objects.manifest(kind, name)
    owner["metadata"]["uid"] = uid
    return owner


def _replica_set(name, app, owner_uid):
    built = objects.replica_set(name, 2, {"app": app, "pod-template-hash": "x"})
    reference = objects.pod("p", owner=_owned_by("Deployment", app, owner_uid))["metadata"]
    built["metadata"]["ownerReferences"] = reference["ownerReferences"]
    return built | {"status": STATUS}


def _pod(name, app, owner_uid, node):
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return objects.pod(
        name,
        {"app": app, "pod-template-hash": "x"},
        owner=_owned_by("ReplicaSet", f"{app}-x", owner_uid),
        annotations={"controller.kubernetes.io/pod-deletion-cost": "5"},
        on=node,
        status=ready,
        resources={SLOT: "100"},
    )


def _cluster(node_count, workload_count):
    nodes = [{"name": node_name(i), "zone": ZONES[i % 3]} for i in range(node_count)]
    roomy = [row for row in nodes if row["zone"] == ZONES[0]]
    full = [row for row in nodes if row["zone"] != ZONES[0]]
    apps = [f"uneven-{index:05}" for index in range(workload_count)]
    pods = [
        {
            "name": f"{app}-x-{number}",
            "app": app,
            "owner_uid": uid_for(f"{app}-x"),
            "node": roomy[(2 * index + number) % len(roomy)]["name"],
        }
        for index, app in enumerate(apps)
        for number in range(2)
    ]
    return [
        Copies(lambda name, zone: _node(name, zone, "9900"), roomy),
        Copies(lambda name, zone: _node(name, zone, "0"), full),
        Copies(_deployment, [{"name": app} for app in apps]),
        Copies(_replica_set, [{"name": f"{a}-x", "app": a, "owner_uid": uid_for(a)} for a in apps]),
        Copies(_pod, pods),
    ]


def measure(case, contender, scale):
    settings = {"rebalance": {"enabled": case == "on", "settleSeconds": 1}}
    with (
        fresh_plane(
            "planning", populations.services(), _cluster(scale(NODES), scale(WORKLOADS))
        ) as plane,
        observe_binds(plane.api) as binds,
    ):
        process = plane.start_scheduler(settings, flags=())
        await_start_up(plane, process, binds)
        if case == "on":
            wait_for("the planner", lambda: process.logged("move ended", result="refused"), 300)
        cpu, told = cpu_seconds(process), len(process.logged("move ended"))
        figures = time_arrivals(plane, process, binds, scale(COUNT))
        return figures | {
            "workloads planned meanwhile": len(process.logged("move ended")) - told,
            "CPU s meanwhile": cpu_seconds(process) - cpu,
        }
