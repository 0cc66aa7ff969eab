import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.resources import KINDS, Kind
from tests.chart.rendering import CommandFailed
from tests.cluster.install.release import Release
from tests.cluster.observe import eventually, eventually_passes
from tests.objects import namespace, node

LINUX = {"kubernetes.io/os": "linux"}
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def settled_pods(release):
    """The node of each pod, by the pod's name, once a rollout is over."""

    def is_settled():
        deployment = release.plane.api.get("Deployment", release.name, release.namespace)
        status = deployment["status"]
        assert status.get("observedGeneration") == deployment["metadata"]["generation"]
        counts = ("replicas", "updatedReplicas", "readyReplicas")
        assert [status.get(count) for count in counts] == [2, 2, 2], status

    eventually_passes(is_settled, timeout=120)
    return {p["metadata"]["name"]: p["spec"]["nodeName"] for p in release.pods()}


def exists(api, obj):
    """FlowSchemas are not among the sandbox's kinds, which are wiped between tests."""
    kind = KINDS.get(obj["kind"]) or Kind(obj["apiVersion"], f"{obj['kind'].lower()}s", False)
    try:
        api.request("GET", kind.path(obj["metadata"].get("namespace"), obj["metadata"]["name"]))
    except ApiError as error:
        if error.status != 404:
            raise
        return False
    return True


def test_install_upgrade_and_uninstall_in_a_restricted_namespace(plane, api, kubelet):
    api.create(namespace("scheduling", RESTRICTED))
    # Left to its scores, kube-scheduler would avoid this taint with both replicas.
    shunned = [{"key": "old", "effect": "PreferNoSchedule"}]
    api.create(node("new", labels=LINUX), node("old", labels=LINUX, taints=shunned))
    plane.start_kube_scheduler()

    release = Release(plane).install()
    assert '"schedulerName":"spread-scheduler"' in release.notes
    first = settled_pods(release)
    assert sorted(first.values()) == ["new", "old"]
    assert {p["spec"]["priority"] for p in release.pods()} == {1_000_000_000}

    def allows_one_disruption():
        status = api.get("PodDisruptionBudget", release.name, release.namespace)["status"]
        assert (status["expectedPods"], status["disruptionsAllowed"]) == (2, 1)

    eventually_passes(allows_one_disruption)

    release.upgrade()
    assert settled_pods(release) == first

    release.upgrade(config={"antiAffinityTerms": "any"})
    second = settled_pods(release)
    assert not first.keys() & second.keys()
    assert sorted(second.values()) == ["new", "old"]

    objects = release.objects()
    assert all(exists(api, obj) for obj in objects)
    release.uninstall()
    eventually(lambda: not any(exists(api, obj) for obj in objects))


def test_a_cluster_with_one_usable_node_runs_both_replicas(plane, api, kubelet):
    reserved = [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]
    api.create(node("worker", labels=LINUX), node("control", labels=LINUX, taints=reserved))
    plane.start_kube_scheduler()
    assert list(settled_pods(Release(plane).install()).values()) == ["worker", "worker"]


def test_a_second_release_needs_a_scheduler_name_of_its_own(plane, api):
    Release(plane, namespace="one").install()
    with pytest.raises(CommandFailed, match=r'"spread-scheduler\.spread-scheduler".* exists'):
        Release(plane, namespace="two").install()
    assert [d["metadata"]["namespace"] for d in api.list("Deployment", None)] == ["one"]

    Release(plane, namespace="two").install(config={"schedulerName": "batch"})
    assert [d["metadata"]["namespace"] for d in api.list("Deployment", None)] == ["one", "two"]
