"""Moves with the real Deployment, ReplicaSet, StatefulSet, disruption, EndpointSlice, quota and
garbage-collector controllers."""

import time

import pytest

from spread_scheduler.model.detachment import DETACHED_FROM
from spread_scheduler.model.pod import DELETION_COST
from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.rollouts import per_zone, roll_out, scale, settle, skew
from spread_scheduler.scheduling.rebalancing.move import QUOTA_LAG
from tests import objects as o
from tests.cluster.observe import events_of, eventually
from tests.cluster.test_health import metric
from tests.objects import deployment, node, service, zones

EVEN = {"a": 2, "b": 2, "c": 2}
EVICTION = "POST .*/eviction$"
POD_PATCH = "PATCH /api/v1/namespaces/default/pods/[^/]*$"


def pods(api, app="web"):
    found = api.list("Pod", labels=f"app={app}")
    return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]


def detached(api):
    return [
        pod["metadata"]["name"]
        for pod in api.list("Pod")
        if DETACHED_FROM in pod["metadata"].get("annotations", {})
        or pod["metadata"]["ownerReferences"][0]["kind"] == "Deployment"
    ]


def stopping(api):
    found = (pod["metadata"] for pod in api.list("Pod"))
    return [metadata["name"] for metadata in found if "deletionTimestamp" in metadata]


def ended(running, result):
    return running.logged("move ended", result=result)


def in_two_zones(api, replicas=6, **spec):
    api.create(zones({"a": 2, "b": 2}), service("web"), deployment("web", replicas, **spec))
    settle(api, "web")


def stop_new_pods(api, kubelet):
    known = {pod["metadata"]["name"] for pod in api.list("Pod")}
    kubelet.hold(lambda name: name not in known)


def in_mid_move(api, kubelet):
    """A pod is detached, and its replacement is bound and not Ready."""
    in_two_zones(api)
    stop_new_pods(api, kubelet)
    api.create(zones({"c": 2}))
    eventually(lambda: per_zone(api, pods(api))["c"] == 1)
    assert len(detached(api)) == 1


def test_a_zone_returns_to_78_pods(api, rebalancer, fewest_ready):
    sizes = {"a": 30, "b": 18, "c": 12, "d": 9, "e": 6, "f": 3}
    with reserved_port() as port:
        running = rebalancer(f"--http-address={LOOPBACK}:{port}")
        api.create(
            zones({"a": 3, "b": 4}), o.disruption_budget("a", {"app": "a"}, maxUnavailable=1)
        )
        for name, size in sizes.items():
            api.create(service(name), deployment(name, size, cpu="100m"))
        assert all(skew(settle(api, name)) <= 1 for name in sizes)

        api.create(zones({"c": 3}))

        eventually(lambda: len(ended(running, "moved")) == 26, timeout=180)
        assert [skew(settle(api, name)) for name in sizes] == [0] * 6
        assert metric(port, "spread_scheduler_moves_total", "result")["moved"] == 26
    assert {name: fewest_ready.since_full(name, size) for name, size in sizes.items()} == sizes
    assert not running.logged("unschedulable")
    for name, size in {"a": 10, "b": 6}.items():
        scale(api, name, size)
        assert skew(settle(api, name)) <= 1
    assert (len(running.logged("moving")), detached(api)) == (26, [])
    [event] = events_of(api, "f", "Rebalanced")
    assert event["regarding"]["kind"] == "Deployment"
    assert event["note"].endswith("(2 replicas) to zone c (0)")


def test_a_zone_returns_too_small(api, rebalancer, fewest_ready):
    running = rebalancer()
    in_two_zones(api, 12, cpu="1")

    api.create(node("c1", "c", cpu="2"))

    [event] = eventually(lambda: events_of(api, "web", "RebalanceRefused"))
    assert event["note"].endswith("No node in zone c fits a replacement: 1 Insufficient cpu.")
    assert settle(api, "web") == {"a": 5, "b": 5, "c": 2}
    assert (len(running.logged("moving")), fewest_ready.since_full("web", 12)) == (2, 12)
    assert not running.logged("unschedulable")


def test_pods_never_get_ready_there(api, kubelet, rebalancer, fewest_ready):
    running = rebalancer(readySeconds=2)
    in_mid_move(api, kubelet)
    old = {pod["metadata"]["name"] for pod in pods(api) if pod["spec"]["nodeName"][0] != "c"}

    [removed] = eventually(lambda: stopping(api))
    api.delete("Pod", removed)  # which the kubelet holds back
    first, second = eventually(lambda: len(undone := ended(running, "undone")) == 2 and undone)

    assert first["message"] == "the replicas were not Ready within 2 s"
    assert first["target"] != second["target"]
    assert old <= {pod["metadata"]["name"] for pod in pods(api)}
    assert eventually(lambda: events_of(api, "web", "RebalanceUndone"))
    kubelet.release()
    eventually(lambda: len(ended(running, "moved")) == 2)
    assert (settle(api, "web"), fewest_ready.since_full("web", 6)) == (EVEN, 6)


def test_the_zone_flaps_in_the_middle_of_a_move(api, kubelet, rebalancer, fewest_ready):
    running = rebalancer()
    in_mid_move(api, kubelet)

    for name in ("c1", "c2"):
        api.delete("Node", name)
    for pod in pods(api):
        if pod["spec"]["nodeName"].startswith("c"):
            api.delete("Pod", pod["metadata"]["name"])

    eventually(lambda: ended(running, "undone"))
    kubelet.release()
    assert settle(api, "web") == {"a": 3, "b": 3}
    api.create(zones({"c": 2}))
    eventually(lambda: len(ended(running, "moved")) == 2)
    assert (settle(api, "web"), fewest_ready.since_full("web", 6)) == (EVEN, 6)


def test_a_full_quota(api, rebalancer, fewest_ready):
    running = rebalancer()
    in_two_zones(api)
    api.create(o.manifest("ResourceQuota", "full", spec={"hard": {"pods": "6"}}))
    eventually(lambda: api.get("ResourceQuota", "full")["status"].get("used") == {"pods": "6"})

    api.create(zones({"c": 2}))

    assert "exceeded quota" in eventually(lambda: ended(running, "undone"))[0]["message"]
    api.delete("ResourceQuota", "full")
    eventually(lambda: len(ended(running, "moved")) == 2)
    assert (settle(api, "web"), fewest_ready.since_full("web", 6)) == (EVEN, 6)


@pytest.mark.long
def test_a_quota_with_room_for_one_pod_and_pods_that_are_slow_to_stop(api, kubelet, rebalancer):
    running = rebalancer(trialSeconds=0)
    in_two_zones(api)
    api.create(deployment("api", 6))
    settle(api, "api")
    api.create(o.manifest("ResourceQuota", "tight", spec={"hard": {"pods": "13"}}))
    eventually(lambda: api.get("ResourceQuota", "tight")["status"].get("used") == {"pods": "12"})
    old = {pod["metadata"]["name"] for pod in api.list("Pod")}
    kubelet.hold(lambda name: name in old)

    api.create(zones({"c": 2}))
    for _ in range(4):
        [name] = eventually(lambda: stopping(api))
        time.sleep(QUOTA_LAG + 2)  # the time that it takes to stop
        api.delete("Pod", name)

    eventually(lambda: len(running.logged("move ended")) >= 4)
    assert [each["result"] for each in running.logged("move ended")] == ["moved"] * 4
    assert settle(api, "web") == settle(api, "api") == EVEN


def test_a_budget_that_allows_no_disruption_means_no_move(api, proxy, rebalancer):
    rebalancer()
    in_two_zones(api)
    api.create(o.disruption_budget("never", {"app": "web"}, maxUnavailable=0), zones({"c": 2}))

    [event] = eventually(lambda: events_of(api, "web", "RebalanceRefused"))

    assert "default/never allows no disruption" in event["note"]
    assert not proxy.seen(f"{POD_PATCH}|{EVICTION}")


@pytest.mark.parametrize(
    ("change", "replicas"),
    [(lambda api: roll_out(api, "web", 2), 6), (lambda api: scale(api, "web", 9), 9)],
    ids=["a rollout", "a scaling"],
)
def test_in_the_middle_of_a_move_comes(api, kubelet, rebalancer, change, replicas):
    running = rebalancer()
    in_mid_move(api, kubelet)

    change(api)

    eventually(lambda: ended(running, "undone"))
    kubelet.release()
    eventually(lambda: skew(settle(api, "web")) == 0 and not detached(api))
    assert len(pods(api)) == replicas


def test_a_deployment_that_is_deleted_in_the_middle_of_a_move_leaves_no_pod(
    api, kubelet, rebalancer
):
    running = rebalancer()
    in_mid_move(api, kubelet)

    api.delete("Deployment", "web")
    eventually(lambda: not pods(api))
    kubelet.release()

    eventually(lambda: not api.list("Pod") and running.logged("move ended"))


def test_a_deployment_that_is_deleted_without_its_pods_leaves_none_detached(
    api, kubelet, proxy, rebalancer
):
    running = rebalancer()
    in_mid_move(api, kubelet)
    [name] = detached(api)
    held = proxy.hold(POD_PATCH)

    api.request(
        "DELETE", KINDS["Deployment"].path("default", "web"), {"propagationPolicy": "Orphan"}
    )
    eventually(lambda: "ownerReferences" not in api.get("Pod", name)["metadata"])
    held.end()

    eventually(lambda: ended(running, "undone"))
    [owner] = api.get("Pod", name)["metadata"]["ownerReferences"]
    assert (owner["kind"], detached(api)) == ("ReplicaSet", [])


STEPS = {
    "before the detaching lands": POD_PATCH,
    "before the replacement is bound": "POST .*/binding",
    "before the eviction lands": EVICTION,
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "lands", [pytest.param(False, marks=pytest.mark.long), True], ids=["lost", "late"]
)
def test_the_leader_is_killed(api, proxy, rebalancer, fewest_ready, step, lands):
    first = rebalancer()
    in_two_zones(api)
    held = proxy.hold(STEPS[step])
    api.create(zones({"c": 2}))
    eventually(lambda: held.hits)

    first.kill()
    second = rebalancer(settleSeconds=2)
    if lands:
        held.end()

    eventually(lambda: settle(api, "web") == EVEN and not detached(api))
    assert fewest_ready.since_full("web", 6) == 6
    assert not second.logged("upkeep error")


def test_the_leader_is_killed_in_an_undo_and_its_successor_has_it_off(
    api, proxy, kubelet, rebalancer, fewest_ready
):
    first = rebalancer(readySeconds=3)
    in_mid_move(api, kubelet)
    held = proxy.hold(POD_PATCH)
    eventually(lambda: held.hits)

    first.kill()
    second = rebalancer(enabled=False)

    assert second.wait_for("move ended", result="undone")["message"] == "rebalancing is off"
    eventually(lambda: len(pods(api)) == 6)  # the ReplicaSet would keep a Ready replacement
    kubelet.release()
    assert (settle(api, "web"), detached(api)) == ({"a": 3, "b": 3, "c": 0}, [])
    assert fewest_ready.since_full("web", 6) == 6


def test_a_leader_that_is_stopped_puts_its_pod_back_though_another_is_unready(
    api, kubelet, rebalancer
):
    running = rebalancer()
    in_mid_move(api, kubelet)
    [new] = [pod for pod in pods(api) if pod["spec"]["nodeName"].startswith("c")]
    old = [pod for pod in pods(api) if pod != new]
    cheapest = min(old, key=lambda pod: int(pod["metadata"]["annotations"][DELETION_COST]))
    for name in (pod["metadata"]["name"] for pod in (new, cheapest)):
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
        path = KINDS["Pod"].path("default", name, "status")
        api.request("PUT", path, api.get("Pod", name) | {"status": status})

    assert running.stop() == 0

    assert ended(running, "undone")[0]["message"] == "the scheduler is stopping"
    eventually(lambda: len(pods(api)) == 6)
    assert {pod["metadata"]["uid"] for pod in pods(api)} == {pod["metadata"]["uid"] for pod in old}


def test_a_pod_that_loses_its_mark_while_no_scheduler_runs_does_not_outlive_a_rollout(
    api, kubelet, rebalancer
):
    first = rebalancer()
    in_mid_move(api, kubelet)
    first.kill()
    [name] = detached(api)
    api.patch("Pod", name, {"metadata": {"annotations": {DETACHED_FROM: None}}})
    roll_out(api, "web", 2)
    api.delete("ReplicaSet", name.rpartition("-")[0])  # as revisionHistoryLimit would, later
    kubelet.release()

    rebalancer(enabled=False)

    eventually(lambda: name not in [pod["metadata"]["name"] for pod in api.list("Pod")])
    assert sum(settle(api, "web").values()) == len(pods(api)) == 6


def test_a_stateful_set_is_evicted_one_pod_at_a_time_within_its_budget(
    api, rebalancer, fewest_ready
):
    running = rebalancer(method="evict")
    budget = o.disruption_budget("db", {"app": "db"}, maxUnavailable=1)
    api.create(zones({"a": 2, "b": 2}), service("db"), budget, o.stateful_set("db", 6))
    fewest_ready.since_full("db", 6)

    api.create(zones({"c": 2}))

    eventually(lambda: len(ended(running, "moved")) == 2)
    assert per_zone(api, pods(api, "db")) == EVEN
    assert per_zone(api, [api.get("Pod", f"db-{n}") for n in range(3)]) == dict.fromkeys("abc", 1)
    assert fewest_ready.since_full("db", 6) >= 5
