import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.rollouts import settle
from tests.chart.rendering import render, rights
from tests.cluster.install.release import Release
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.observe import eventually
from tests.cluster.rebalancing.test_rebalancing import detached, in_mid_move, pods

ON = {"rebalance": {"enabled": True, "settleSeconds": 1}}
PATCH_PODS = ("", "pods", "patch")


def names(objects):
    return [each["metadata"]["name"] for each in objects]


def test_its_permissions_are_granted_only_while_it_is_on():
    assert rights(render(config=ON)) - rights(render()) == {
        PATCH_PODS,
        ("", "pods/eviction", "create"),
        *(("apps", "deployments", verb) for verb in ("list", "watch")),
        *(("networking.k8s.io", "networkpolicies", verb) for verb in ("list", "watch")),
    }


def test_an_upgrade_that_turns_it_off_in_a_move_leaves_no_pod_detached(
    plane, api, kubelet, start, audit, tmp_path
):
    release = Release(plane).install(replicas=1, config=ON | {"preemption": False})
    [leader] = start(release)
    in_mid_move(api, kubelet)
    assert audit.refused() == set()

    token = plane.service_account_token("spread-scheduler", release.namespace)
    with (
        Api(kubeconfig(plane, tmp_path, {"token": token})) as ours,
        pytest.raises(ApiError, match="may change only the metadata"),
    ):
        ours.patch("Pod", detached(api)[0], {"spec": {"activeDeadlineSeconds": 1}})

    [first_revision] = api.list("ReplicaSet", release.namespace)
    leader.kill()
    release.upgrade(replicas=1, config={"preemption": False})
    assert ("", "pods/eviction", "create") not in rights(release.objects())
    # No default scheduler runs here, so the scheduler's own rollout needs a hand.
    api.delete("ReplicaSet", first_revision["metadata"]["name"], release.namespace)
    eventually(lambda: leader.name not in names(api.list("Pod", release.namespace)))
    start(release)

    eventually(lambda: not detached(api))
    eventually(lambda: len(pods(api)) == 6)  # the ReplicaSet would keep a Ready replacement
    kubelet.release()
    assert settle(api, "web") == {"a": 3, "b": 3, "c": 0}
    release.upgrade(replicas=1, config={"preemption": False})
    assert PATCH_PODS not in rights(release.objects())
