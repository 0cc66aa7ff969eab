"""A backlog of 5,000 pods of 50 ReplicaSets waits for 5,000 nodes in 3 zones and 99 racks.

It is spread over the zones alone, or over zones, racks and hosts.
"""

from spread_scheduler.sandbox.manifests import HOST, ZONE
from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import OURS
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, ZONES, node_name, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.stamping import Copies, uid_for
from tests.benchmarks.states import fresh_plane
from tests.benchmarks.usage import cpu_seconds
from tests.spread.trees import RACK, skews

PODS, RACKS = 5000, 99

CASES = {"one": [ZONE], "three": [ZONE, RACK, HOST]}
CONTENDERS = (OURS,)
RUNS = 3
TARGETS = [Target("pods/s", "three", ("one", OURS), at_least=0.85)]


def _node(name, zone, rack):
    return objects.node(name, zone, labels={RACK: rack})


def _replica(name, app, owner_uid):
    owner = objects.manifest("ReplicaSet", app)
    owner["metadata"]["uid"] = owner_uid
    return web_pod(name, app, owner=owner)


def measure(case, contender, scale):
    places = [
        {"name": node_name(i), "zone": ZONES[i % 3], "rack": f"shelf-{i % RACKS:02}"}
        for i in range(scale(NODES))
    ]
    rows = [web_row(index) for index in range(scale(PODS))]
    replicas = Copies(_replica, [row | {"owner_uid": uid_for(row["app"])} for row in rows])
    with (
        fresh_plane("levels", populations.services(), [Copies(_node, places), replicas]) as plane,
        observe_binds(plane.api) as binds,
    ):
        process = plane.start_scheduler({"spreadOver": CASES[case]}, flags=())
        binds.wait(len(rows), process)
        cpu = cpu_seconds(process)
        require_sound(plane.api)
        hosts = [pod["spec"]["nodeName"] for pod in plane.api.list("Pod", labels="app=web-00")]
        assert max(skews(plane.api.list("Node"), hosts, CASES[case])) <= 1
    first, last = min(binds.times.values()), max(binds.times.values())
    return {"pods/s": (len(rows) - 1) / (last - first), "CPU ms/pod": 1000 * cpu / len(rows)}
