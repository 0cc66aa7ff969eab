"""What 500 nominated pods add to a decision on 5,000 nodes, with no API server.

They are replicas of the pod that is decided, each nominated to a node that still has room.
"""

import statistics
import time

from tests import objects
from tests.benchmarks.contenders import OURS
from tests.benchmarks.populations import NODES, ZONES, node_name, web_pod
from tests.benchmarks.results import Target
from tests.situations import algorithm, cluster_of, parsed

NOMINATED, DECISIONS, ROUNDS = 500, 50, 9
RATIO = "with them / without"
OWN = {"app": "web"}

CASES = {
    "plain": {},
    "anti-affinity": {"affinity": objects.anti_affinity(objects.term(OWN))},
    "constraint": {"topologySpreadConstraints": [objects.spread(OWN, max_skew=5)]},
    "host-port": {"containers": [objects.container(cpu="1", ports=[objects.host_port(80)])]},
    "volume": {"volumes": [{"name": "v", "gcePersistentDisk": {"pdName": "d", "readOnly": True}}]},
}
CONTENDERS = (OURS,)
RUNS = 1
TARGETS = [Target(RATIO, case, at_most=2) for case in CASES]


def measure(case, contender, scale):
    def replica(name, **more):
        return web_pod(name, "web", owner=objects.replica_set("web"), **CASES[case], **more)

    nodes = [objects.node(node_name(i), ZONES[i % 3]) for i in range(scale(NODES))]
    nominated = [
        replica(f"nominated-{i}", status={"nominatedNodeName": node_name(i)})
        for i in range(scale(NOMINATED))
    ]
    common, pod = [nodes, objects.service("web")], parsed(replica("new"))
    both = [algorithm(cluster_of(common, more)) for more in ([], nominated)]
    rounds = [[_microseconds(each, pod) for each in both] for _ in range(ROUNDS)]
    without, with_them = map(statistics.median, zip(*rounds, strict=True))
    return {RATIO: with_them / without, "µs with them": with_them, "µs without": without}


def _microseconds(deciding, pod):
    start = time.thread_time()
    for _ in range(DECISIONS):
        assert deciding.decide(pod).node
    return 1e6 * (time.thread_time() - start) / DECISIONS
