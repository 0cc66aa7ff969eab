"""A burst of pods that fill the cluster exactly, and the check that follows every fault.

Each node has room for one `apart` pod and one `big` pod. Only anti-affinity keeps two of the first
kind off a node, and only resources two of the second. A few of each are left over, ready to take
any room that the scheduler wrongly believes to be free.
"""

import json
from collections import defaultdict

import pytest

from tests.benchmarks.placements import problems
from tests.cluster.observe import eventually, eventually_passes
from tests.objects import anti_affinity, node, pod, term

BINDS = "POST .*/binding"
LATE_BINDS = "POST .*/pods/late-[^/]*/binding"
# The cache's requests, without kopf's.
POD_READS = r"GET /api/v1/pods\?(?!.*schedulerName)"
NODE_READS = r"GET /api/v1/nodes\?"
NODES, LEFT_OVER = 60, 4
CAUGHT_IN_FLIGHT = 16


def tight_nodes(count):
    return [node(f"node-{index}", "abc"[index % 3], cpu="3") for index in range(count)]


def pairs(wave, count, **spec):
    apart = {"app": "apart"}
    for index in range(count):
        yield pod(
            f"{wave}-{index}-apart", apart, cpu="1", affinity=anti_affinity(term(apart)), **spec
        )
        yield pod(f"{wave}-{index}-big", {"app": "big"}, cpu="2", **spec)


def crash(api, leader):
    """Kills the leader, and spares the test most of the wait for its Lease to expire."""
    leader.kill()
    api.patch("Lease", "spread-scheduler", {"spec": {"leaseDurationSeconds": 1}})


class Burst:
    """Stops in the middle, with the proxy holding the binds in flight, until `go_on`."""

    def __init__(self, api, proxy):
        self._api = api
        self._proxy = proxy

    def run_to_the_middle(self):
        early = NODES // 3
        self._brake = self._proxy.hold(LATE_BINDS, times=None)
        self._api.create_many(pairs("early", early))
        self._api.create_many(pairs("late", NODES - early + LEFT_OVER))
        eventually(lambda: self._brake.hits >= CAUGHT_IN_FLIGHT)
        eventually(lambda: len(self._api.list("Pod", fields="spec.nodeName!=")) == 2 * early)

    def in_flight(self):
        """The node that each held bind names, by the pod's name."""
        bindings = [json.loads(request.body) for request in self._proxy.seen(LATE_BINDS)]
        return {binding["metadata"]["name"]: binding["target"]["name"] for binding in bindings}

    def go_on(self):
        """The held binds reach the API server, whatever faults were added meanwhile."""
        self._brake.end()

    def go_on_into_the_faults(self):
        """Every late bind meets the faults. How many of them are held depends on timing."""
        self._brake.end(into_others=True)


def assert_all_is_well(api, timeout=120):
    """Judged with none of the product's code. A misplaced pod fails it without any waiting."""

    def is_settled():
        nodes, pods = api.list("Node"), api.list("Pod", labels="app")
        bound = [one for one in pods if "nodeName" in one["spec"]]
        waiting = [one for one in pods if "nodeName" not in one["spec"]]
        marked = [f"{_name(one)} is bound and marked" for one in bound if _reason(one)]
        if wrong := problems(nodes, bound) + marked:
            pytest.fail("; ".join(wrong))  # at once: it might heal
        untold = [_name(one) for one in waiting if _reason(one) != "Unschedulable"]
        assert not untold, f"neither bound nor marked Unschedulable: {untold}"
        fitting = _that_fit(waiting, nodes, bound)
        assert not fitting, f"these fit, and wait: {fitting}"

    eventually_passes(is_settled, timeout)


def _that_fit(waiting, nodes, bound):
    on = defaultdict(list)
    for one in bound:
        on[one["spec"]["nodeName"]].append(one)

    def fits(one, host):
        placed = one | {"spec": one["spec"] | {"nodeName": _name(host)}}
        return not problems([host], [*on[_name(host)], placed])

    return [_name(one) for one in waiting if any(fits(one, host) for host in nodes)]


def _reason(one):
    """Why the pod is said not to be scheduled, if it is."""
    conditions = one["status"].get("conditions", [])
    unscheduled = (c for c in conditions if (c["type"], c["status"]) == ("PodScheduled", "False"))
    return next((condition["reason"] for condition in unscheduled), None)


def _name(obj):
    return obj["metadata"]["name"]
