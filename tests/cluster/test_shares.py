"""Shares with the real controllers. Several tests are named after what other tools get wrong."""

import pytest

from spread_scheduler.model.pod import DELETION_COST
from spread_scheduler.sandbox.control_plane import CONTROLLERS
from spread_scheduler.sandbox.resources import KINDS
from tests import objects as o
from tests.cluster.observe import eventually, eventually_passes
from tests.spread.test_shares import MOSTLY_SPOT, annotated, due, kinds_of, offering, zone_skew

SHARED = annotated(MOSTLY_SPOT)


def hosts_at_rest(api, kind, size):
    def are_ready():
        workload, pods = api.get(kind, "web"), api.list("Pod")
        status = workload["status"]
        assert status.get("observedGeneration") == workload["metadata"]["generation"]
        assert status.get("readyReplicas") == status.get("updatedReplicas") == len(pods) == size
        return [pod["spec"]["nodeName"] for pod in pods]

    return eventually(are_ready)


def scale(api, kind, size):
    """As a HorizontalPodAutoscaler does."""
    path = KINDS[kind].path("default", "web", "scale")
    metadata = {"name": "web", "namespace": "default"}
    api.request("PUT", path, {"metadata": metadata, "spec": {"replicas": size}})


def assert_shared(api, kind, size):
    hosts = hosts_at_rest(api, kind, size)
    assert kinds_of(hosts) == due(MOSTLY_SPOT, size)
    assert max(zone_skew(hosts, value=value) for value in ("", *MOSTLY_SPOT)) <= 1


def stateful_set(policy):
    built = o.stateful_set("web", 8, **SHARED)
    built["spec"]["podManagementPolicy"] = policy
    return built


@pytest.mark.parametrize(
    "workload",
    [
        o.deployment("web", 8, **SHARED),
        pytest.param(stateful_set("OrderedReady"), marks=pytest.mark.long),
        stateful_set("Parallel"),
    ],
    ids=["Deployment", "OrderedReady", "Parallel"],
)
def test_neither_a_rollout_nor_a_scale_down_loses_the_split(api, kubelet, scheduler, workload):
    kind = workload["kind"]
    api.create(offering(MOSTLY_SPOT), workload)
    scheduler()
    assert_shared(api, kind, 8)
    template = {"metadata": {"annotations": {"example.com/version": "2"}}}
    api.patch(kind, "web", {"spec": {"template": template}})
    assert_shared(api, kind, 8)
    for size in (20, 13, 4, 11, 2):
        scale(api, kind, size)
        assert_shared(api, kind, size)


def soon_has(api, size, expected):
    def has():
        assert kinds_of(hosts_at_rest(api, "Deployment", size)) == expected

    eventually_passes(has, timeout=180)


@pytest.mark.long
def test_a_scale_down_removes_the_overflow_first(api, kubelet, scheduler):
    api.create(offering(["on-demand"]), o.deployment("web", 8, **SHARED))
    scheduler()
    soon_has(api, 8, {"on-demand": 8})
    api.create(offering(["spot"]))
    scale(api, "Deployment", 16)
    soon_has(api, 16, {"on-demand": 8, "spot": 8})

    def overflow_is_last():
        pods = sorted(
            api.list("Pod"), key=lambda p: -int(p["metadata"]["annotations"][DELETION_COST])
        )
        return kinds_of(pod["spec"]["nodeName"] for pod in pods[11:]) == {"on-demand": 5}

    eventually(overflow_is_last)
    scale(api, "Deployment", 11)
    soon_has(api, 11, {"on-demand": 3, "spot": 8})


@pytest.mark.long
def test_unlisted_values_share_the_remainder_and_do_not_each_get_it(api, kubelet, scheduler):
    shares = annotated({"spot": "75%", "*": "25%"})
    api.create(offering(["spot", "on-demand", "reserved"]), o.deployment("web", 12, **shares))
    scheduler()
    kinds = kinds_of(hosts_at_rest(api, "Deployment", 12))
    assert (kinds["spot"], kinds["on-demand"] + kinds["reserved"]) == (9, 3)


@pytest.mark.long
@pytest.mark.parametrize(
    "plane_options", [{"controllers": (*CONTROLLERS, "horizontal-pod-autoscaler-controller")}]
)
@pytest.mark.parametrize(
    "workload",
    [o.deployment("web", 8, **SHARED), stateful_set("OrderedReady")],
    ids=["Deployment", "StatefulSet"],
)
def test_under_a_horizontal_pod_autoscaler(api, kubelet, scheduler, workload):
    """Without metrics it still scales to its bounds."""
    kind, path = (
        workload["kind"],
        "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers",
    )
    api.create(offering(MOSTLY_SPOT), workload)
    scheduler()
    target = {"apiVersion": "apps/v1", "kind": kind, "name": "web"}
    for size in (20, 6):
        spec = {"scaleTargetRef": target, "minReplicas": size, "maxReplicas": size}
        api.request("POST", path, {"metadata": {"name": "web"}, "spec": spec})
        assert_shared(api, kind, size)
        api.request("DELETE", f"{path}/web")
