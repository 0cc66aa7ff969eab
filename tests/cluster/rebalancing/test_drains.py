"""Drains with the real kubectl and controllers, and the chart's webhooks and permissions."""

import signal
import time

import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.kube.holds import read_pod
from spread_scheduler.kube.moves import evict as evict_for_a_move
from spread_scheduler.model.hold import EVICTION_HELD
from spread_scheduler.sandbox.drains import cordon, drain_at_once, finish, kubectl_drain
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.rollouts import settle
from tests import objects as o
from tests.chart.rendering import CommandFailed, tool
from tests.cluster.observe import condition_of, events_of, eventually
from tests.cluster.rebalancing.test_rebalancing import detached, pods, stop_new_pods
from tests.objects import ZONE, deployment, node, service, zones

HELD = "is starting a replacement for this pod"


def deploy(api, name, replicas, **budget):
    api.create(service(name), deployment(name, replicas, cpu="100m"))
    settle(api, name)
    if budget:
        api.create(o.disruption_budget(name, {"app": name}, **budget))
        eventually(lambda: api.get("PodDisruptionBudget", name)["status"]["currentHealthy"])


def names(api, app="web"):
    return [pod["metadata"]["name"] for pod in pods(api, app)]


def evict(api, name, params=None, **delete_options):
    """The API server's refusal, or None."""
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = KINDS["Pod"].path("default", name, "eviction")
    try:
        api.request("POST", path, eviction | {"deleteOptions": delete_options}, params=params)
    except ApiError as error:
        return error
    return None


def holds(api):
    conditions = (each for pod in api.list("Pod") for each in pod["status"].get("conditions", []))
    return [each for each in conditions if each["type"] == EVICTION_HELD]


def on_a_cordoned_node(api, kubelet, replicas=1):
    """The pods of web, whose replacements have room and will not be Ready."""
    api.create(node("a1", "a"))
    deploy(api, "web", replicas)
    api.create(node("b1", "b"))
    stop_new_pods(api, kubelet)
    cordon(api, ["a1"])
    return names(api)


@pytest.mark.long
def test_kubectl_drains_a_node_and_then_a_zone_and_no_service_loses_an_endpoint(
    plane, api, draining, fewest_ready
):
    draining(replicas=2)
    sizes = {"one": 1, "two": 2, "safe-one": 1, "safe-two": 2, "twelve": 12, "safe-twelve": 12}
    budgets = {"safe-one": {"minAvailable": 1}, "safe-two": {"minAvailable": 2}}
    budgets["safe-twelve"] = {"maxUnavailable": 1}
    nodes = zones({"a": 2, "b": 2, "c": 2})
    api.create(nodes[0])
    for name, size in sizes.items():
        if name == "twelve":
            api.create(nodes[1:])
        deploy(api, name, size, **budgets.get(name, {}))

    with kubectl_drain(plane, "a1") as drain:
        assert HELD in finish(drain)
    assert settle(api, "twelve") == settle(api, "safe-twelve") == {"a": 4, "b": 4, "c": 4}

    [zone] = [zone for zone, count in settle(api, "safe-one").items() if count]
    with kubectl_drain(plane, f"--selector={ZONE}={zone}") as drain:
        finish(drain)
    for name, size in sizes.items():
        left = settle(api, name)
        assert (left.pop(zone), sorted(left.values())) == (0, [size // 2, size - size // 2])
    assert {name: fewest_ready.since_full(name, size) for name, size in sizes.items()} == sizes
    assert (detached(api), holds(api)) == ([], [])


def test_only_a_real_eviction_by_somebody_who_may_evict_starts_a_move(
    plane, api, kubelet, draining
):
    draining(replicas=2)
    api.create(node("a1", "a"), o.workload("StatefulSet", "db", 1))
    deploy(api, "never", 2, maxUnavailable=0)
    deploy(api, "other", 1)
    eventually(lambda: condition_of(api, "db-0", kind="Ready"))
    assert evict(api, names(api, "other")[0]) is None  # its node is not being drained
    api.delete("Deployment", "other")
    deploy(api, "web", 2)
    api.create(node("b1", "b"))
    first, second = names(api)
    cordon(api, ["a1"])

    assert evict(api, first, params={"dryRun": "All"}) is None
    assert evict(api, first, dryRun=["All"]) is None
    assert evict(api, first, preconditions={"uid": "another"}).status == 409
    path = KINDS["Pod"].path("default", first, "eviction")
    flags = "create", f"--raw={path}", "--filename=-", "--as=stranger"
    with pytest.raises(CommandFailed, match='cannot create resource "pods/eviction"'):
        tool("kubectl", *flags, kubeconfig=plane.kubeconfig, stdin="{}")
    refusal = evict(api, names(api, "never")[0])
    assert (refusal.status, "disruption budget" in refusal.message) == (429, True)
    assert evict(api, "db-0") is None
    ours = api.run(read_pod(api.client, "default", first))
    api.run(evict_for_a_move(api.client, ours, lambda: True))
    assert (holds(api), detached(api)) == ([], [])

    refusal = evict(api, second)
    assert (refusal.status, HELD in refusal.message) == (429, True)
    [event] = eventually(lambda: events_of(api, second, "EvictionHeld"))
    assert event["note"] in refusal.message
    [event] = eventually(lambda: events_of(api, second, "EvictionReleased"))
    assert event["note"].endswith("its replacement is Ready")
    assert evict(api, second) is None


def test_nothing_is_held_while_the_scheduler_is_down(api, kubelet, draining):
    [running] = draining()
    [name] = on_a_cordoned_node(api, kubelet)
    assert evict(api, name).status == 429
    running.kill()
    assert evict(api, name) is None


@pytest.mark.long
def test_a_hold_ends_after_drain_seconds(api, kubelet, draining):
    draining(drainSeconds=5)
    [name] = on_a_cordoned_node(api, kubelet)
    assert evict(api, name).status == 429
    time.sleep(5)
    assert evict(api, name) is None


@pytest.mark.long
def test_a_standby_holds_nothing_for_a_leader_that_is_stuck(api, kubelet, draining):
    leader, _ = draining(replicas=2, drainSeconds=3600)
    [name] = on_a_cordoned_node(api, kubelet)
    assert evict(api, name).status == 429
    leader.pause()
    eventually(lambda: evict(api, name) is None)


@pytest.mark.long
def test_a_drain_that_takes_the_leader_too_loses_no_replica(api, kubelet, draining, fewest_ready):
    leader, standby = draining(replicas=2)
    old = on_a_cordoned_node(api, kubelet, replicas=2)

    def all_are_held():
        return [getattr(evict(api, name), "status", None) for name in old] == [429, 429]

    assert all_are_held()
    eventually(lambda: len(detached(api)) == 2)
    leader.signal(signal.SIGTERM)
    while not standby.logged("leading"):
        assert all_are_held()
    kubelet.release()
    for name in old:
        eventually(lambda name=name: evict(api, name) is None)
    assert (settle(api, "web"), fewest_ready.since_full("web", 2)) == ({"a": 0, "b": 2}, 2)


@pytest.mark.long
def test_an_uncordon_puts_the_pod_back(api, kubelet, draining):
    draining()
    [name] = on_a_cordoned_node(api, kubelet)
    assert evict(api, name).status == 429
    eventually(lambda: detached(api))
    cordon(api, ["a1"], cordoned=False)
    eventually(lambda: (names(api), detached(api), holds(api)) == ([name], [], []))


@pytest.mark.long
def test_many_drains_at_once(plane, api, draining, fewest_ready):
    draining(replicas=2)
    api.create(zones({"a": 6, "b": 6, "c": 6}))
    sizes = {f"app-{number}": (3, 12, 30)[number % 3] for number in range(12)}
    for number, (name, size) in enumerate(sizes.items()):
        deploy(api, name, size, **({"maxUnavailable": 1} if number % 2 else {}))
    drain_at_once(plane, [*(f"a{number}" for number in range(1, 7)), "b1", "c1"])
    for name, size in sizes.items():
        assert sorted(settle(api, name).values()) == [0, size // 2, size - size // 2]
    assert {name: fewest_ready.since_full(name, size) for name, size in sizes.items()} == sizes
