"""The autoscalers replace and remove nodes, with drains on."""

from contextlib import ExitStack, contextmanager

import pytest

from spread_scheduler.sandbox.autoscalers.supply import offerings
from spread_scheduler.sandbox.manifests import deployment
from spread_scheduler.sandbox.rollouts import scale
from tests.cluster.drains import draining
from tests.objects import disruption_budget

__all__ = ["draining"]

SMALL = offerings(cpus=[2])
BYSTANDERS = {"one": 1, "two": 2, "safe-two": 2}


def deploy(api, cluster, web):
    """Four pods of web fill a node, but for the room that the others need."""
    api.create(deployment("web", web, cpu="450m"))
    cluster.await_pods()
    api.create([deployment(name, size, cpu="10m") for name, size in BYSTANDERS.items()])
    # Karpenter does not begin on a node while a budget there allows no disruption.
    api.create(disruption_budget("safe-two", {"app": "safe-two"}, maxUnavailable=1))
    cluster.await_pods()


@contextmanager
def losing_no_ready_pod(cluster, sizes):
    with ExitStack() as watches:
        ready = {app: watches.enter_context(cluster.counting_ready(app)) for app in sizes}
        yield
    assert {app: each.lowest for app, each in ready.items()} == sizes


def nodes(api):
    return {node["metadata"]["name"] for node in api.list("Node")}


def test_a_lone_replica_stays_ready_while_its_node_is_replaced(api, autoscaled, draining):
    cluster = autoscaled("karpenter", offerings=SMALL)
    draining()
    api.create(deployment("web", 1))
    cluster.await_pods()
    old = nodes(api)
    with losing_no_ready_pod(cluster, {"web": 1}):
        cluster.drift()
        cluster.rest()
    assert (len(nodes(api)), nodes(api) & old) == (1, set())


@pytest.mark.long
def test_drift(api, autoscaled, draining):
    cluster = autoscaled("karpenter", offerings=SMALL)
    draining()
    deploy(api, cluster, web=12)
    old = nodes(api)
    with losing_no_ready_pod(cluster, {"web": 12} | BYSTANDERS):
        cluster.drift()
        cluster.rest()
    assert (cluster.per_zone(), cluster.cpus(), nodes(api) & old) == ([4, 4, 4], 6, set())


@pytest.mark.long
def test_consolidation(api, autoscaled, draining):
    cluster = autoscaled("karpenter", offerings=SMALL)
    [running] = draining()
    deploy(api, cluster, web=24)
    with losing_no_ready_pod(cluster, {"web": 12} | BYSTANDERS):
        scale(api, "web", 12)
        cluster.rest()
    assert running.logged("eviction held")
    assert (cluster.per_zone(), cluster.cpus()) == ([4, 4, 4], 6)


@pytest.mark.long
def test_cluster_autoscaler_removes_nodes(api, autoscaled, draining):
    cluster = autoscaled("cluster-autoscaler", offerings=SMALL)
    [running] = draining()
    deploy(api, cluster, web=12)
    with losing_no_ready_pod(cluster, {"web": 3} | BYSTANDERS):
        scale(api, "web", 3)
        cluster.rest()
    assert running.logged("eviction held")
    assert cluster.cpus() < 6
