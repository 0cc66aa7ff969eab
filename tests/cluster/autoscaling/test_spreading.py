"""Pods that only name this scheduler end even under each autoscaler.

Four pods fill a node of 2 CPUs, so the CPUs that are asserted are the fewest that even zones allow.
kube-scheduler needs as many with hard constraints: see test_kube_scheduler.py.
"""

from contextlib import ExitStack

import pytest

from spread_scheduler.model.hints import PLACEHOLDER_FOR
from spread_scheduler.sandbox.autoscalers.supply import CAPACITY_TYPE, ON_DEMAND, SPOT, offerings
from spread_scheduler.sandbox.manifests import ZONE, deployment
from spread_scheduler.sandbox.rollouts import roll_out, scale
from spread_scheduler.sandbox.webhook import await_webhook, registered_webhook
from tests import objects as o
from tests.cluster.autoscaling.autoscaled import TIMEOUT
from tests.cluster.observe import events_of, eventually

long = pytest.mark.long
KARPENTER, CLUSTER_AUTOSCALER = "karpenter", "cluster-autoscaler"
either = pytest.mark.parametrize("autoscaler", [KARPENTER, CLUSTER_AUTOSCALER])
SMALL, CPU = offerings(cpus=[2]), "450m"


@pytest.fixture
def start(plane, autoscaled, scheduler):
    """Only the waits differ from the defaults, as the autoscalers' own are."""

    def started(autoscaler, rebalance=False, offerings=SMALL, wait=30, **supply):
        cluster = autoscaled(autoscaler, offerings=offerings, **supply)
        settings = {"autoscaling": {"waitSeconds": wait}}
        if autoscaler == CLUSTER_AUTOSCALER:
            settings["autoscaling"] |= {"constraint": "hard", "zones": list("abc")}
        if rebalance:
            waits = {"settleSeconds": 3, "trialSeconds": 0, "readySeconds": 30}
            settings["rebalance"] = {"enabled": True, **waits}
        cluster.scheduler = scheduler(
            running.enter_context(registered_webhook(plane.api)), **settings
        )
        await_webhook(plane.api)
        return cluster

    with ExitStack() as running:
        yield started


def web(replicas, name="web", cpu=CPU, **spec):
    return deployment(name, replicas, cpu=cpu, **spec)


def at_rest(cluster, pending=0):
    cluster.rest(pending)
    print(f"at rest: {cluster.per_zone()}, {cluster.cpus()} CPUs, {cluster.machines.bought} bought")
    return cluster.per_zone(), cluster.cpus()


def with_twelve(api, cluster):
    api.create(web(12))
    cluster.await_pods()
    assert (cluster.per_zone(), cluster.cpus()) == ([4, 4, 4], 6)
    return cluster


@either
def test_the_first_node_to_boot_takes_its_share_though_it_could_hold_all(api, start, autoscaler):
    cluster = start(autoscaler, wait=600)
    cluster.machines.hold("b", "c")
    api.create(web(6, cpu="100m"))

    def waiting():
        conditions = (c for pod in api.list("Pod") for c in pod["status"].get("conditions", []))
        return sum("on its way in zone b and c" in each.get("message", "") for each in conditions)

    eventually(lambda: (cluster.per_zone(), waiting()) == ([2, 0, 0], 4), TIMEOUT)
    cluster.machines.hold()
    assert at_rest(cluster) == ([2, 2, 2], 6)
    assert cluster.machines.bought == 3
    assert not events_of(api, reason="UnevenSpread")


@long
@either
@pytest.mark.parametrize("replicas", [6, 12])
def test_replicas_come_to_an_empty_cluster(api, start, autoscaler, replicas):
    cluster = start(autoscaler, offerings=offerings())
    api.create(web(replicas))
    assert at_rest(cluster) == ([replicas // 3] * 3, 6)
    assert cluster.machines.bought == 3


@long
@either
def test_twelve_become_six(api, start, autoscaler):
    cluster = with_twelve(api, start(autoscaler))
    scale(api, "web", 6)
    assert at_rest(cluster) == ([2, 2, 2], 6)


@long
@either
def test_a_rollout(api, start, autoscaler):
    cluster = with_twelve(api, start(autoscaler))
    if autoscaler == CLUSTER_AUTOSCALER:  # Karpenter meets a budget when it replaces nodes
        api.create(o.disruption_budget("web", {"app": "web"}, maxUnavailable=1))
    with cluster.counting_ready() as ready:
        roll_out(api, "web", 2)
        assert at_rest(cluster) == ([4, 4, 4], 6)
    print(f"fewest Ready: {ready.lowest}")
    assert ready.lowest >= 9  # what maxUnavailable allows


@long
@pytest.mark.parametrize(("budget", "fewest"), [(None, 8), (1, 11)])
def test_drifted_nodes_are_replaced(api, start, budget, fewest):
    cluster = with_twelve(api, start(KARPENTER))
    if budget:
        api.create(o.disruption_budget("web", {"app": "web"}, maxUnavailable=budget))
    old = {node["metadata"]["name"] for node in api.list("Node")}
    with cluster.counting_ready() as ready:
        cluster.drift()
        assert at_rest(cluster) == ([4, 4, 4], 6)
    print(f"fewest Ready: {ready.lowest}")
    assert ready.lowest >= fewest
    assert old.isdisjoint(node["metadata"]["name"] for node in api.list("Node"))


@long
@either
def test_one_zone_is_full_and_the_others_have_room(api, start, autoscaler):
    cluster = start(autoscaler, rebalance=True)
    api.create(web(3))
    cluster.await_pods()
    api.create(web(3, "other", nodeSelector={ZONE: "c"}))
    cluster.await_pods()
    scale(api, "web", 9)
    eventually(lambda: sum(cluster.per_zone()) == 9)
    assert (cluster.per_zone(), cluster.machines.bought) == ([4, 4, 1], 3)
    with cluster.counting_ready() as ready:
        eventually(lambda: cluster.per_zone() == [3, 3, 3], TIMEOUT)
        lowest = ready.lowest
        assert at_rest(cluster) == ([3, 3, 3], 8)
        assert ready.lowest == lowest
    assert cluster.machines.bought == 4


@long
@either
def test_one_zone_sells_no_node_and_later_does(api, start, autoscaler):
    cluster = with_twelve(api, start(autoscaler, rebalance=True, wait=10))
    cluster.sell_out("c")
    scale(api, "web", 18)
    eventually(lambda: api.get("Deployment", "web")["status"].get("readyReplicas") == 18, TIMEOUT)
    print(f"sold out: {cluster.per_zone()}, {cluster.cpus()} CPUs")
    assert cluster.per_zone()[2] == 4
    cluster.restock()
    eventually(lambda: cluster.per_zone() == [6, 6, 6], TIMEOUT)
    assert at_rest(cluster) == ([6, 6, 6], 12)


@long
@either
def test_a_placeholder_buys_room_elsewhere_and_goes(api, start, autoscaler):
    cluster = start(autoscaler, wait=10)
    cluster.sell_out("c")
    api.create(web(12))
    cluster.await_pods()
    counts, cpus = at_rest(cluster)
    assert (counts[2], sum(counts)) == (0, 12)
    assert cpus <= 8
    assert bool(cluster.scheduler.logged("placeholder created")) == (autoscaler != KARPENTER)
    assert not api.list("Pod", labels=PLACEHOLDER_FOR)


@long
@either
def test_several_workloads_and_a_stateful_set_come_at_once(api, start, autoscaler):
    cluster = start(autoscaler)
    api.create(web(6), web(3, "shop"), o.stateful_set("db", 3, cpu=CPU))
    assert at_rest(cluster) == ([2, 2, 2], 6)
    assert cluster.per_zone("shop") == cluster.per_zone("db") == [1, 1, 1]


@long
@either
def test_a_stateful_set_starts_one_pod_at_a_time(api, start, autoscaler):
    cluster = start(autoscaler)
    api.create(o.stateful_set("web", 3, cpu="1200m"))
    assert at_rest(cluster) == ([1, 1, 1], 6)


@long
@either
def test_a_pool_at_its_limit(api, start, autoscaler):
    cluster = start(autoscaler, cpu_limit=4, wait=10)
    api.create(web(12))
    eventually(lambda: sum(cluster.per_zone()) == 8, TIMEOUT)
    assert (sorted(cluster.per_zone()), cluster.cpus()) == ([0, 4, 4], 4)
    cluster.limit(None)
    assert at_rest(cluster) == ([4, 4, 4], 6)


@long
@either
def test_a_pool_that_is_confined_to_one_zone(api, start, autoscaler):
    cluster = start(autoscaler, pool_zones=("b",), wait=10)
    api.create(web(8))
    assert at_rest(cluster) == ([0, 8, 0], 4)
    assert cluster.machines.bought == 2


def preferring(key, value):
    return o.node_affinity(preferred=[(1, o.node_term(o.expression(key, "In", value)))])


@long
@either
def test_a_preference_for_spot(api, start, autoscaler):
    """cluster-autoscaler reads no preference. It may buy both kinds, and then spot comes first."""
    cluster = start(autoscaler, offerings=offerings([2], capacity_types=[ON_DEMAND, SPOT]))
    api.create(web(6, affinity=preferring(CAPACITY_TYPE, SPOT)))
    counts, cpus = at_rest(cluster)
    kinds = cluster.per_capacity_type()
    print(f"at rest: {kinds}")
    if autoscaler == KARPENTER:
        assert (counts, cpus, kinds) == ([2, 2, 2], 6, {SPOT: 6})
    else:
        assert cpus <= 6
        assert counts == [2, 2, 2] or kinds.get(SPOT, 0) >= 4  # a spot node was filled first


@long
@either
def test_a_preference_for_one_zone_is_not_outvoted(api, start, autoscaler):
    cluster = start(autoscaler)
    api.create(web(6, affinity=preferring(ZONE, "b")))
    counts, cpus = at_rest(cluster)
    assert (sum(counts), cpus) == (6, 4)
    assert autoscaler != KARPENTER or counts == [0, 6, 0]
