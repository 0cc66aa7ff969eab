"""What later versions do by default, where 1.34 can do it behind a feature gate."""

import json

import pytest

from spread_scheduler.kube.version import is_newer
from tests.cluster.admission.pods import DEFAULT, DEVICE_GATE, GPU, GPUS, limited_to_one
from tests.cluster.observe import bound, condition_of, eventually, refused
from tests.cluster.provisioner import give_up, provision, selected_node
from tests.objects import claim, mounts, node, pod, storage_class, zones

GATES = [DEVICE_GATE, "--feature-gates=NominatedNodeNameForExpectation=true"]


def nominated(api, name):
    return api.get("Pod", name)["status"].get("nominatedNodeName")


@pytest.mark.since("1.34")
@pytest.mark.parametrize("plane_options", [{"apiserver_flags": GATES}], ids=[""])
def test_devices_and_nominations_beside_kube_scheduler(plane, api, scheduler):
    plugin = node("plugin")
    plugin["status"]["allocatable"] = plugin["status"]["allocatable"] | {GPU: "2"}
    devices = {"driver": "gpu.example.com", "nodeName": "a1", "devices": [{"name": "gpu-0"}]}
    devices["pool"] = {"name": "a1", "generation": 1, "resourceSliceCount": 1}
    offer = {"metadata": {"name": "a1"}, "spec": devices}
    api.request("POST", "/apis/resource.k8s.io/v1/resourceslices", offer)
    api.create(zones({"a": 1}), GPUS, storage_class("dynamic"))
    plane.start_kube_scheduler(flags=GATES)
    scheduler()

    api.create(limited_to_one(GPU, pod("theirs", schedulerName=DEFAULT)))
    api.create(limited_to_one(GPU, pod("ours")))
    assert bound(api, "theirs") == "a1"
    assert f"{GPU}, which the DeviceClass gpus backs" in refused(api, "ours")["message"]
    assert condition_of(api, "ours")["reason"] == "SchedulerError"
    api.create(plugin, limited_to_one(GPU, pod("theirs-too", schedulerName=DEFAULT)))
    assert bound(api, "ours") == bound(api, "theirs-too") == "plugin"

    for name in (DEFAULT, "spread-scheduler"):
        api.create(claim(name, "dynamic"), pod(name, volumes=mounts(name), schedulerName=name))
        assert selected_node(api, name) == nominated(api, name)


def test_a_nomination_for_volumes_ends_with_their_failure(api, scheduler):
    api.create(zones({"a": 1}), storage_class("dynamic"), claim("data", "dynamic"))
    api.create(pod("db", volumes=mounts("data")))
    running = scheduler()
    assert selected_node(api, "data") == nominated(api, "db") == "a1"

    api.patch("Node", "a1", {"spec": {"unschedulable": True}})
    give_up(api, "data")
    running.wait_for("scheduling error")
    eventually(lambda: not nominated(api, "db"))
    api.create(zones({"b": 1}))
    assert selected_node(api, "data") == nominated(api, "db") == "b1"
    provision(api, "data")
    assert bound(api, "db") == "b1"


def test_a_newer_server_gets_one_warning_and_a_missing_kind_none(api, scheduler, proxy):
    proxy.answer(200, "GET /version", text=json.dumps({"gitVersion": "v1.38.0-eks-3abbec1"}))
    api.create(node("a1", "a"), pod("web"))  # a cluster without zones gets a warning of its own
    running = scheduler("--log-level=warning", kubeconfig=proxy.kubeconfig(), until=None)
    bound(api, "web")
    running.wait_for("newer kubernetes", version="v1.38.0-eks-3abbec1")
    assert proxy.seen("/podgroups")
    assert len(running.logged()) == 1


@pytest.mark.parametrize(
    ("version", "newer"),
    [("v1.9.0", False), ("v1.37.9+k3s1", False), ("v1.100.0", True), ("v2.0.0", True), ("", False)],
)
def test_versions_compare_by_number(version, newer):
    assert is_newer(version) == newer
