"""How the cost of a decision and of a pod's event grows with the cluster, with no API server.

Lifelike pods, each with a Service and a ReplicaSet. Each of 1,000 decisions is for another
workload, so that none finds its counts ready. The events are those pods' binds and deletions.
"""

import statistics
import time

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.model.kinds import KIND_NAMED
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm
from tests.benchmarks import lifelike, populations
from tests.benchmarks.contenders import OURS
from tests.benchmarks.results import Target
from tests.benchmarks.stamping import uid_for

DECISIONS, BATCHES = 1000, 10
DECISION, EVENT = "µs/decision", "µs/pod event"

# Running pods, nodes, and pods a workload.
CASES = {
    "15k-pods": (15_000, 5000, 10),
    "150k-pods": (150_000, 5000, 10),
    "500-nodes": (15_000, 500, 10),
    "15k-workloads": (15_000, 5000, 1),
}
CONTENDERS = (OURS,)
RUNS = 1
TARGETS = [
    Target(DECISION, "150k-pods", ("15k-pods", OURS), at_most=2),
    Target(DECISION, "15k-pods", ("500-nodes", OURS), at_most=10),
    # No more, within what timing can tell.
    Target(EVENT, "15k-workloads", ("15k-pods", OURS), at_most=1.2),
]


def measure(case, contender, scale):
    pod_count, node_count, replicas = CASES[case]
    *owners, running = populations.running_workloads(scale(pod_count), scale(node_count), replicas)
    nodes = populations.nodes(scale(node_count), lifelike.node)
    cluster = Cluster()
    handlers, algorithm = EventHandlers(cluster), Algorithm(cluster, Settings())
    for build, rows in (nodes, *owners, running):
        for row in rows:
            handlers.apply(_received(build(**row)))

    one_a_workload = running.rows[::replicas][: scale(DECISIONS)]
    rows = [row | {"name": f"{row['name']}-new", "node": None} for row in one_a_workload]
    for row in rows:
        handlers.apply(_received(lifelike.pod(**row)))

    def decide(uid):
        pod = cluster.pending[uid]
        placement = algorithm.decide(pod)
        cluster.reserve(pod, placement.node, placement.rank, placement.volumes)
        chosen[pod.name] = placement.node

    def come_and_go(pod):
        handlers.apply(pod)
        handlers.delete(pod.metadata.uid)

    chosen = {}
    decision = _microseconds(decide, [uid_for(row["name"]) for row in rows])
    bound = [_received(lifelike.pod(**row | {"node": chosen[row["name"]]})) for row in rows]
    return {DECISION: decision, EVENT: _microseconds(come_and_go, bound) / 2}


def _received(manifest):
    manifest["metadata"]["uid"] = uid_for(manifest["metadata"]["name"])
    wire = KIND_NAMED[manifest["kind"]].wire
    return msgspec.json.decode(msgspec.json.encode(manifest), type=wire)


def _microseconds(act, items):
    """CPU time an item, in the median batch."""
    times = []
    for batch in (items[start::BATCHES] for start in range(BATCHES)):
        start = time.thread_time()
        for item in batch:
            act(item)
        times.append((time.thread_time() - start) / len(batch))
    return 1e6 * statistics.median(times)
