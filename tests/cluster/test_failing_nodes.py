"""A node whose kubelet, provisioner or binds fail a workload is not chosen for it again at once."""

import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.model.pod import AVOIDED_NODES
from spread_scheduler.service.binder import VERSIONS_TRIED
from tests.cluster.observe import bound, eventually
from tests.cluster.provisioner import give_up, provision, selected_node
from tests.cluster.test_commands import live
from tests.objects import claim, manifest, mounts, pod, replica_set, storage_class, zones


def refusing_binds_to(node_prefix, pod_name):
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["pods/binding"],
    }
    check = (
        f"object.metadata.name != '{pod_name}' || !object.target.name.startsWith('{node_prefix}')"
    )
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": check}]}
    binding = {"policyName": "refuse", "validationActions": ["Deny"]}
    return [
        manifest("ValidatingAdmissionPolicy", "refuse", spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", "refuse", spec=binding),
    ]


def is_refused(api, node_name, pod_name):
    """The API server learns of a policy some time after it is created."""
    binding = {"metadata": {"name": pod_name}, "target": {"name": node_name}}
    with pytest.raises(ApiError) as raised:  # or else since there is no such pod yet
        api.request("POST", f"/api/v1/namespaces/default/pods/{pod_name}/binding", binding)
    return raised.value.by_admission


def avoided_in_explain(plane, name):
    [told] = live(plane, "explain", name)["items"]
    return [node["name"] for node in told["nodes"] if node["scores"]["RecentFailures"] == 0]


def test_each_kind_of_failure_sends_the_next_try_elsewhere(plane, api, scheduler):
    api.create(zones({"a": 3}), storage_class("late"), refusing_binds_to("a1", "denied"))
    scheduler()

    api.create(replica_set("web"))
    [first] = [each["metadata"]["name"] for each in eventually(lambda: api.list("Pod"))]
    assert bound(api, first) == "a1"
    api.patch_status("Pod", first, {"phase": "Failed", "reason": "UnexpectedAdmissionError"})
    [second] = eventually(lambda: {each["metadata"]["name"] for each in api.list("Pod")} - {first})
    assert bound(api, second) == "a2"
    assert avoided_in_explain(plane, "rs/web") == ["a1"]

    api.create(claim("data", "late"), pod("db", volumes=mounts("data")))
    assert selected_node(api, "data") == "a1"
    give_up(api, "data")
    assert selected_node(api, "data") == "a3"
    provision(api, "data")
    assert bound(api, "db") == "a3"

    eventually(lambda: is_refused(api, "a1", "denied"))
    api.create(pod("denied"))
    assert bound(api, "denied") != "a1"
    assert api.get("Pod", "denied")["metadata"]["annotations"][AVOIDED_NODES] == "a1"
    assert avoided_in_explain(plane, "denied") == ["a1"]


def test_no_node_is_blamed_while_every_bind_is_refused(api, scheduler):
    api.create(zones({"a": 3}), refusing_binds_to("", "denied"))
    eventually(lambda: is_refused(api, "a1", "denied"))
    running = scheduler()

    api.create(pod("denied"))
    running.wait_for("scheduling error")
    api.delete("ValidatingAdmissionPolicyBinding", "refuse")

    assert bound(api, "denied") == "a1"
    assert "annotations" not in api.get("Pod", "denied")["metadata"]


def test_a_node_is_not_blamed_for_a_pod_that_keeps_changing(api, proxy, scheduler):
    api.create(zones({"a": 2}))
    binds = [proxy.hold("POST .*/binding") for _ in range(VERSIONS_TRIED)]
    running = scheduler(kubeconfig=proxy.kubeconfig())

    api.create(pod("web"))
    for number, held in enumerate(binds):
        eventually(lambda held=held: held.hits)
        api.patch("Pod", "web", {"metadata": {"annotations": {"example.com/n": str(number)}}})
        held.end()

    assert "keeps changing" in running.wait_for("scheduling error")["message"]
    assert bound(api, "web") == "a1"
