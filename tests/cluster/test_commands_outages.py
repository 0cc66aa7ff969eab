"""`--fail-zone` and `--lose-zone` foretell what the real controllers then do."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from spread_scheduler.sandbox.control_plane import CONTROLLERS
from tests import objects as o
from tests.cli.commands import answer, level
from tests.cluster.observe import eventually, eventually_passes

UNREACHABLE = "node.kubernetes.io/unreachable"
BRIEFLY = [o.toleration(UNREACHABLE, effect="NoExecute", tolerationSeconds=1)]
FOR_EVER = [o.toleration(UNREACHABLE, effect="NoExecute")]


@pytest.fixture
def plane_options():
    return {"controllers": [*CONTROLLERS, "node-lifecycle-controller", "taint-eviction-controller"]}


def report_status(api, node, ready):
    """As a kubelet does. Unknown is what is written for one that has been silent for 50 s."""
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    condition = {"type": "Ready", "status": ready, "lastHeartbeatTime": now}
    api.patch_status("Node", node, {"conditions": [condition]})


def workloads():
    strict = [o.spread({"app": "strict"})]
    apart = o.anti_affinity(o.term({"app": "apart"}))
    return [
        o.deployment("plain", 6, tolerations=BRIEFLY),
        o.deployment("strict", 9, tolerations=BRIEFLY, topologySpreadConstraints=strict),
        o.deployment("apart", 3, tolerations=BRIEFLY, affinity=apart),
        o.deployment("patient", 3, tolerations=FOR_EVER),
        o.stateful_set("db", 3, tolerations=BRIEFLY),
    ]


def foretold(plane, *change):
    outcome = answer("simulate", "--kubeconfig", plane.kubeconfig, *change)
    running = {
        each["name"]: sorted(level(each["after"])[0].values()) for each in outcome["workloads"]
    }
    return running, outcome


def running_outside_a(api):
    counts = {}
    for pod in api.list("Pod"):
        if pod["status"]["phase"] == "Running" and pod["spec"]["nodeName"] != "a1":
            app = pod["metadata"]["labels"]["app"]
            counts.setdefault(app, Counter())[pod["spec"]["nodeName"]] += 1
    return {app: sorted(by_node.values()) for app, by_node in counts.items()}


def apps(pods):
    return Counter(name.removeprefix("default/").partition("-")[0] for name in pods)


def refused(api):
    return apps(
        pod["metadata"]["name"]
        for pod in api.list("Pod", fields="spec.nodeName=")
        if any(
            each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", ())
        )
    )


def test_a_zone_fails_and_then_its_nodes_are_deleted(plane, api, kubelet, scheduler):
    api.create(o.zones({"a": 1, "b": 1, "c": 1}), workloads())
    scheduler()
    eventually(lambda: len(api.list("Pod", fields="status.phase=Running")) == 24)
    when_failed, failed = foretold(plane, "--fail-zone", "a")
    when_lost, lost = foretold(plane, "--lose-zone", "a")
    assert when_failed != when_lost
    assert "6 pods would not run, against 1 here" in lost["notes"][0]

    on_a = {
        pod["metadata"]["uid"]: pod["metadata"]["name"]
        for pod in api.list("Pod", fields="spec.nodeName=a1")
    }
    kubelet.hold(lambda name: name in on_a.values())
    report_status(api, "a1", "Unknown")

    def keep_the_others_up():
        for node in ("b1", "c1"):
            report_status(api, node, "True")

    def is_as_in_the_outage():
        keep_the_others_up()
        left = api.list("Pod", fields="spec.nodeName=a1")
        evicted = [
            pod["metadata"]["name"] for pod in left if "deletionTimestamp" in pod["metadata"]
        ]
        assert {f"default/{name}" for name in evicted} == {
            each["pod"] for each in failed["removed"]
        }
        assert running_outside_a(api) == when_failed
        assert refused(api) == {"strict": 3, "apart": 1}

    eventually_passes(is_as_in_the_outage)
    pending = apps(each["pod"] for each in failed["pending"])
    assert pending == {"strict": 3, "apart": 1, "db": 1, "patient": 1}

    # The pod garbage collector would do the second step, after 40 to 60 seconds.
    api.delete("Node", "a1")
    kubelet.release()
    for name in on_a.values():
        if name.startswith("patient"):
            api.delete("Pod", name)

    def is_as_when_lost():
        keep_the_others_up()
        assert running_outside_a(api) == when_lost
        assert refused(api) == apps(each["pod"] for each in lost["pending"]) == {"apart": 1}

    eventually_passes(is_as_when_lost)
