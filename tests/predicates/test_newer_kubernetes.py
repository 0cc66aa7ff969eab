"""What Kubernetes 1.35 to 1.37 add, from objects as their API describes them."""

import pytest

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.scheduling.preemption import preempt_now
from tests.objects import claim, container, mounts, node, pod, storage_class, taint, volume
from tests.situations import algorithm, cluster_of, decide, fitting, parsed

DRIVER = "csi.example.com"
GPU = "example.com/gpu"


def obj(kind, name, **spec):
    namespace = {"namespace": "default"} if kind == "PodGroup" else {}
    return {"kind": kind, "metadata": {"name": name, **namespace}, "spec": spec}


def with_status(built, **status):
    return built | {"status": built["status"] | status}


RESTARTS = container("init", restartPolicyRules=[{"action": "RestartAllContainers"}])
BINDS = container(volumeMounts=[{"name": "v", "bindMountOptions": ["noexec"]}])


@pytest.mark.parametrize(
    ("feature", "fields"),
    [
        ("RestartAllContainersOnContainerExits", {"containers": [RESTARTS]}),
        ("RestartAllContainersOnContainerExits", {"initContainers": [RESTARTS]}),
        ("UserNamespacesHostNetworkSupport", {"hostNetwork": True, "hostUsers": False}),
        ("VolumeBindMountOptions", {"containers": [BINDS]}),
    ],
)
def test_a_node_must_declare_the_features_that_the_pod_needs(feature, fields):
    cluster = cluster_of(node("old"), with_status(node("new"), declaredFeatures=["Another"]))
    needy = pod("p", **fields)
    assert "2 node(s) didn't match Pod's required features" in decide(needy, cluster).message
    assert cluster.apply(with_status(node("new"), declaredFeatures=[feature])) is ClusterEvent.NODES
    assert fitting(needy, cluster) == ["new"]


@pytest.mark.parametrize(
    "fields",
    [
        {"hostNetwork": True},
        {"hostUsers": False},
        {"containers": [container(restartPolicyRules=[{"action": "Restart"}])]},
        {"containers": [container(volumeMounts=[{"name": "v"}])]},
    ],
)
def test_older_fields_need_no_feature(fields):
    assert fitting(pod("p", **fields), cluster_of(node("old"))) == ["old"]


@pytest.mark.parametrize("volume_name", ["disk", ""])
def test_a_driver_can_insist_on_being_installed(volume_name):
    data = claim("data", "fast", volumeName=volume_name)
    data["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    cluster = cluster_of(node("has"), node("other"), node("none"), storage_class("fast"), data)
    cluster.apply(volume("disk", "fast"), obj("CSINode", "other", drivers=[{"name": "another"}]))
    user = pod("p", volumes=mounts("data"))
    cluster.apply(obj("CSIDriver", DRIVER))
    assert len(fitting(user, cluster)) == 3

    cluster.apply(obj("CSIDriver", DRIVER, preventPodSchedulingIfMissing=True))
    failure = decide(user, cluster)
    assert f"3 {DRIVER} CSI driver is not installed on the node" in failure.message
    assert cluster.apply(obj("CSINode", "has", drivers=[{"name": DRIVER}])) & failure.wakes_on
    assert fitting(user, cluster) == ["has"]


@pytest.mark.parametrize(
    ("operator", "tolerated", "value", "fits"),
    [
        ("Gt", "900", "950", True),
        ("Gt", "900", "1000", True),
        ("Gt", "900", "900", False),
        ("Lt", "900", "900", False),
        ("Lt", "900", "0", True),
        ("Gt", "-5", "0", True),
        ("Gt", "900", "high", False),
        ("Gt", "900", "0950", False),
        ("Lt", "900", "", False),
        ("Gt", "900", str(2**63), False),
    ],
)
def test_tolerations_compare_numbers(operator, tolerated, value, fits):
    cluster = cluster_of(node("n", taints=[taint("sla", value)]))
    toleration = {"key": "sla", "operator": operator, "value": tolerated}
    assert bool(fitting(pod("p", tolerations=[toleration]), cluster)) == fits
    assert not fitting(pod("p", tolerations=[toleration | {"key": "other"}]), cluster)


@pytest.mark.parametrize(
    ("asked", "actual", "allocated", "reason", "held"),
    [
        ("1", "3", "1", "", 3),
        ("1", "1", "2", "", 2),
        ("3", "1", "1", "Deferred", 3),
        ("3", "1", "1", "Infeasible", 1),
    ],
)
def test_a_pod_that_is_resized_as_a_whole_holds_the_largest_request(
    asked, actual, allocated, reason, held
):
    status = {
        "resources": {"requests": {"cpu": actual}},
        "allocatedResources": {"cpu": allocated},
        "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
    }
    resized = pod("p", status=status, overhead={"cpu": "1"})
    resized["spec"]["resources"] = {"requests": {"cpu": asked}}
    assert parsed(resized).template.requests["cpu"] == (held + 1) * 1000


def wanting(resource):
    built = pod("p")
    built["spec"]["containers"][0]["resources"] = {"requests": {resource: "1"}}
    return built


def test_a_resource_that_a_device_class_backs_gets_the_true_reason():
    cluster = cluster_of(node("dra"))
    assert f"Insufficient {GPU}" in decide(wanting(GPU), cluster).message
    gpus = obj("DeviceClass", "gpus", extendedResourceName=GPU)
    assert cluster.apply(gpus) is ClusterEvent.NODES
    for resource in (GPU, "deviceclass.resource.kubernetes.io/gpus"):
        failure = decide(wanting(resource), cluster)
        assert failure.unsupported
        assert f"{resource}, which the DeviceClass gpus backs" in failure.message
    assert cluster.delete(gpus) & failure.wakes_on
    assert not decide(wanting(GPU), cluster).unsupported


def test_a_node_with_a_device_plugin_still_takes_such_a_pod():
    plugin = node("plugin")
    plugin["status"]["allocatable"] = plugin["status"]["allocatable"] | {GPU: "1"}
    cluster = cluster_of(node("dra"), plugin, obj("DeviceClass", "gpus", extendedResourceName=GPU))
    assert fitting(wanting(GPU), cluster) == ["plugin"]
    holder = wanting(GPU)
    holder["metadata"]["name"], holder["spec"]["nodeName"] = "holder", "plugin"
    cluster.apply(holder)
    message = decide(wanting(GPU), cluster).message
    assert f"1 Insufficient {GPU}, 1 node(s) could offer {GPU} only from a DeviceClass" in message


@pytest.mark.parametrize(
    ("group", "victims"),
    [
        ([obj("PodGroup", "train", disruptionMode={"single": {}})], ["member"]),
        ([obj("PodGroup", "train")], ["member"]),
        ([obj("PodGroup", "train", disruptionMode={"all": {}})], ["loner"]),
        ([obj("PodGroup", "train", parentCompositePodGroupName="job")], ["loner"]),
        ([], ["loner"]),
    ],
)
def test_no_part_of_a_gang_that_must_go_whole_is_preempted(group, victims):
    member = pod("member", on="a", cpu="1", priority=-9, schedulingGroup={"podGroupName": "train"})
    cluster = cluster_of(node("a", cpu="1"), node("b", cpu="1"), group, member)
    urgent = pod("urgent", cpu="1", priority=100)
    cluster.apply(pod("loner", on="b", cpu="1"), urgent)
    preemption = preempt_now(parsed(urgent), decide(urgent, cluster), algorithm(cluster))
    assert [victim.name for victim in preemption.victims] == victims
