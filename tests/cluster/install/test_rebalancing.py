from concurrent.futures import ThreadPoolExecutor

import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.rollouts import per_zone
from tests import objects as o
from tests.chart.rendering import render, rights
from tests.cluster.install.release import Release
from tests.cluster.install.replica import Replica
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.observe import eventually
from tests.cluster.rebalancing.test_rebalancing import detached, in_mid_move, pods, stop_new_pods

ON = {"rebalance": {"enabled": True, "settleSeconds": 1}}
NO_PREEMPTION = {"preemption": False}
VALUES = {"replicas": 1, "admissionWebhook": {"enabled": False}}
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


@pytest.fixture
def plane_options(audit):
    """As on OpenShift."""
    plugin = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"
    return {"apiserver_flags": [*audit.flags, plugin]}


def roll_out(release, change):
    """No default scheduler runs here, so the scheduler's own rollout needs a hand."""
    api, namespace = release.plane.api, release.namespace
    old = names(release.pods())
    change()
    for replica_set in api.list("ReplicaSet", namespace):
        api.delete("ReplicaSet", replica_set["metadata"]["name"], namespace)
    eventually(lambda: not set(old) & set(names(api.list("Pod", namespace))))


def crash(leader, release):
    """Its successor need not wait for the Lease to run out."""
    leader.kill()
    release.plane.api.patch(
        "Lease", "spread-scheduler", {"spec": {"holderIdentity": ""}}, release.namespace
    )


def all_is_as_before(api):
    eventually(lambda: not detached(api) and len(pods(api)) == 6)
    assert per_zone(api, pods(api)) == {"a": 3, "b": 3, "c": 0}


def leftovers(api):
    paths = [f"rbac.authorization.k8s.io/v1/clusterrole{end}" for end in ("s", "bindings")]
    policy = "admissionregistration.k8s.io/v1/validatingadmissionpolic"
    paths += [f"{policy}ies", f"{policy}ybindings"]
    found = [name for path in paths for name in names(api.request("GET", f"/apis/{path}")["items"])]
    return [name for name in found if name.startswith("spread-scheduler")]


def uninstall_with_its_hook(release):
    api, namespace = release.plane.api, release.namespace
    with ThreadPoolExecutor() as pool:
        uninstalling = pool.submit(release.uninstall)
        [pod] = eventually(lambda: api.list("Pod", namespace, labels="job-name"))
        with Replica(release.plane, pod) as hook:
            status = hook.wait()
        path = KINDS["Pod"].path(namespace, hook.name, "status")
        api.request(
            "PUT", path, api.get("Pod", hook.name, namespace) | {"status": {"phase": "Succeeded"}}
        )
        uninstalling.result()
    assert status == 0, hook.output()


def test_a_rollback_and_an_uninstall_leave_no_pod_detached(
    plane, api, kubelet, start, audit, tmp_path
):
    release = Release(plane).install(**VALUES, config=NO_PREEMPTION)
    roll_out(release, lambda: release.upgrade(**VALUES, config=ON | NO_PREEMPTION))
    [leader] = start(release)
    in_mid_move(api, kubelet)
    assert audit.refused() == set()

    token = plane.service_account_token("spread-scheduler", release.namespace)
    with Api(kubeconfig(plane, tmp_path, {"token": token})) as ours:
        with pytest.raises(ApiError, match="may change only the metadata"):
            ours.patch("Pod", detached(api)[0], {"spec": {"activeDeadlineSeconds": 1}})
        with pytest.raises(ApiError, match="only for preemption"):
            ours.delete("Pod", detached(api)[0])

    crash(leader, release)
    roll_out(release, release.rollback)
    [leader] = start(release)
    all_is_as_before(api)

    assert leader.stop() == 0
    kubelet.release()
    eventually(lambda: len(api.list("Pod")) == 6)
    stop_new_pods(api, kubelet)
    roll_out(release, lambda: release.upgrade(**VALUES, config=ON | NO_PREEMPTION))
    [leader] = start(release)
    eventually(lambda: detached(api) and per_zone(api, pods(api))["c"] == 1)
    crash(leader, release)
    uninstall_with_its_hook(release)
    all_is_as_before(api)
    eventually(lambda: not leftovers(api))


@pytest.mark.long
def test_an_upgrade_that_turns_it_off_in_a_move_leaves_no_pod_detached(plane, api, kubelet, start):
    release = Release(plane).install(**VALUES, config=ON | NO_PREEMPTION)
    [leader] = start(release)
    in_mid_move(api, kubelet)

    crash(leader, release)
    roll_out(release, lambda: release.upgrade(**VALUES, config=NO_PREEMPTION))
    assert ("", "pods/eviction", "create") not in rights(release.objects())
    start(release)

    all_is_as_before(api)
    release.upgrade(**VALUES, config=NO_PREEMPTION)
    assert PATCH_PODS not in rights(release.objects())
    assert not [name for name in leftovers(api) if name.endswith(".undo")]


@pytest.mark.long
def test_what_a_rollback_has_kept_allows_preemption_and_goes_two_upgrades_later(
    plane, api, tmp_path
):
    release = Release(plane).install(**VALUES)
    release.upgrade(**VALUES, config=ON | NO_PREEMPTION)
    release.rollback()
    assert len([name for name in leftovers(api) if name.endswith(".undo")]) == 4

    api.create(o.pod("victim"))
    token = plane.service_account_token("spread-scheduler", release.namespace)
    with Api(kubeconfig(plane, tmp_path, {"token": token})) as ours:
        ours.delete("Pod", "victim")
    for _ in range(2):
        release.upgrade(**VALUES)
    assert not [name for name in leftovers(api) if name.endswith(".undo")]
