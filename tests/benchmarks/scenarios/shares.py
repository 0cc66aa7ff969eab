"""A backlog of 5,000 pods of 50 ReplicaSets waits for 5,000 nodes in 3 zones, half of them spot.

The pods have no shares, or ask for at least 2 on demand and three quarters on spot.
"""

from collections import Counter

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
from tests.spread.test_shares import MOSTLY_SPOT, annotated, due
from tests.spread.trees import CAPACITY

PODS = 5000
KINDS = tuple(MOSTLY_SPOT)

CASES = {"without": {}, "with": annotated(MOSTLY_SPOT)}
CONTENDERS = (OURS,)
RUNS = 3
TARGETS = [Target("pods/s", "with", ("without", OURS), at_least=0.8)]


def _node(name, zone, kind):
    return objects.node(name, zone, labels={CAPACITY: kind})


def measure(case, contender, scale):
    def replica(name, app, owner_uid):
        owner = objects.manifest("ReplicaSet", app)
        owner["metadata"]["uid"] = owner_uid
        return web_pod(name, app, owner=owner, **CASES[case])

    places = [
        {"name": node_name(i), "zone": ZONES[i % 3], "kind": KINDS[i % 2]}
        for i in range(scale(NODES))
    ]
    rows = [web_row(index) for index in range(scale(PODS))]
    replicas = Copies(replica, [row | {"owner_uid": uid_for(row["app"])} for row in rows])
    nodes = [Copies(_node, places[first::2]) for first in range(2)]
    with (
        fresh_plane(f"shares-{case}", populations.services(), [*nodes, replicas]) as plane,
        observe_binds(plane.api) as binds,
    ):
        process = plane.start_scheduler({}, flags=())
        binds.wait(len(rows), process)
        cpu = cpu_seconds(process)
        require_sound(plane.api)
        hosts = [pod["spec"]["nodeName"] for pod in plane.api.list("Pod", labels="app=web-00")]
    if CASES[case]:
        kind_of = {place["name"]: place["kind"] for place in places}
        assert due(MOSTLY_SPOT, len(hosts)) in (None, Counter(map(kind_of.get, hosts)))
    first, last = min(binds.times.values()), max(binds.times.values())
    return {"pods/s": (len(rows) - 1) / (last - first), "CPU ms/pod": 1000 * cpu / len(rows)}
