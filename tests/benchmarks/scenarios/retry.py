"""A pod that fits none of 5,000 nodes waits until one of them gets a label; 20 pods in turn.

Timed from just before the node's patch until a watch shows the pod bound.
"""

import statistics
import time

from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up, started
from tests.benchmarks.placements import require_sound
from tests.benchmarks.populations import NODES, node_name
from tests.benchmarks.results import Target
from tests.benchmarks.states import fresh_plane
from tests.cluster.observe import refused

COUNT = 20

CASES = ("label",)
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = [
    Target("median ms", "label", ("label", KUBE), at_most=1.5),
    Target("slowest ms", "label", at_most=1000),
]


def measure(case, contender, scale):
    waits = []
    with (
        fresh_plane("latency", populations.services(), [populations.nodes(scale(NODES))]) as plane,
        observe_binds(plane.api) as binds,
        started(plane, contender) as process,
    ):
        await_start_up(plane, process, binds)
        for index in range(COUNT):
            name = f"picky-{index}"
            plane.api.create(objects.pod(name, nodeSelector={"for": name}))
            refused(plane.api, name)
            start = time.monotonic()
            plane.api.patch("Node", node_name(index), {"metadata": {"labels": {"for": name}}})
            binds.wait(index + 1, process)
            waits.append(1000 * (binds.times[name] - start))
        require_sound(plane.api)
    return {"median ms": statistics.median(waits), "slowest ms": max(waits)}
