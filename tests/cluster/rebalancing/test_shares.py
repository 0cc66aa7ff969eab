"""Spot nodes go, and return."""

from tests import objects as o
from tests.cluster.observe import events_of, eventually
from tests.cluster.rebalancing.endpoints import ready_endpoints
from tests.cluster.test_shares import SHARED, assert_shared, soon_has
from tests.spread.test_shares import MOSTLY_SPOT, due, offering
from tests.spread.trees import CAPACITY


def lose_spot(api):
    for node in offering(["spot"]):
        api.delete("Node", node["metadata"]["name"])
    for pod in api.list("Pod"):
        if ".spot." in pod["spec"]["nodeName"]:
            api.delete("Pod", pod["metadata"]["name"])


def test_pods_overflow_at_once_and_return_by_the_fewest_moves(api, rebalancer):
    api.create(offering(MOSTLY_SPOT), o.service("web"), o.deployment("web", 8, **SHARED))
    running = rebalancer(trialSeconds=0)
    assert_shared(api, "Deployment", 8)

    lose_spot(api)
    soon_has(api, 8, {"on-demand": 8})
    notes = eventually(lambda: [each["note"] for each in events_of(api, reason="UnevenSpread")])
    assert f"while {CAPACITY} spot has 0 and no node" in notes[0]
    assert not running.logged("unschedulable")

    with ready_endpoints(api) as fewest_ready:
        assert fewest_ready.since_full("web", 8) == 8
        api.create(offering(["spot"]))
        soon_has(api, 8, due(MOSTLY_SPOT, 8))
        assert fewest_ready.since_full("web", 8) == 8
    assert_shared(api, "Deployment", 8)
    assert len(eventually(lambda: running.logged("move ended")[5:])) == 1
