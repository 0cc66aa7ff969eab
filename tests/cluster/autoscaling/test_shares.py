"""Shares under Karpenter, which sells spot nodes at 0.3 of the price."""

import pytest

from spread_scheduler.sandbox.autoscalers.supply import CAPACITY_TYPE, offerings
from spread_scheduler.sandbox.rollouts import scale
from tests.cluster.admission.conftest import authority, issue, replica  # noqa: F401
from tests.cluster.admission.test_gates import SHARED, register
from tests.cluster.autoscaling.autoscaled import TIMEOUT
from tests.cluster.observe import eventually
from tests.objects import deployment
from tests.spread.test_shares import MOSTLY_SPOT


@pytest.fixture
def karpenter(api, autoscaled, replica, authority):  # noqa: F811
    def start(**settings):
        cluster = autoscaled("karpenter", offerings=offerings(capacity_types=MOSTLY_SPOT))
        register(api, authority, replica(**settings).port)
        return cluster

    return start


def assert_rests_at(cluster, api, on_demand, spot):
    cluster.rest()
    assert cluster.per_capacity_type() == {"on-demand": on_demand, "spot": spot}
    kinds = {node["metadata"]["labels"][CAPACITY_TYPE] for node in api.list("Node")}
    assert kinds == set(MOSTLY_SPOT)
    assert max(cluster.per_zone()) - min(cluster.per_zone()) <= 1


def test_the_right_kinds_are_bought_and_consolidation_keeps_the_minimum(api, karpenter):
    cluster = karpenter(autoscaling={"waitSeconds": TIMEOUT})
    cluster.machines.hold("c")
    api.create(deployment("web", 12, cpu="900m", **SHARED))
    eventually(lambda: any("on its way" in str(pod["status"]) for pod in api.list("Pod")), TIMEOUT)
    cluster.machines.hold()
    assert_rests_at(cluster, api, 3, 9)
    cpus = cluster.cpus()

    scale(api, "web", 4)
    assert_rests_at(cluster, api, 2, 2)
    assert cluster.cpus() < cpus


@pytest.mark.long
def test_pods_overflow_while_spot_is_sold_out_and_return_with_it(api, karpenter):
    cluster = karpenter(rebalance={"enabled": True, "settleSeconds": 2, "trialSeconds": 0})
    cluster.sell_out("spot")
    api.create(deployment("web", 8, cpu="900m", **SHARED))
    cluster.await_pods()
    assert cluster.per_capacity_type() == {"on-demand": 8}

    cluster.restock()
    eventually(lambda: cluster.per_capacity_type() == {"on-demand": 2, "spot": 6}, TIMEOUT)
    eventually(lambda: sorted(cluster.per_zone()) == [2, 3, 3], TIMEOUT)
    assert_rests_at(cluster, api, 2, 6)
