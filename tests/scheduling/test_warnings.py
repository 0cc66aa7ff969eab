import pytest

from tests.objects import (
    ZONE,
    anti_affinity,
    node,
    pod,
    pods,
    replica_set,
    service,
    taint,
    term,
    zones,
)
from tests.situations import cluster_of, decide, explained, notices

WEB = {"app": "web"}


def one_replica_in_a(*others):
    return cluster_of(others, zones({"a": 1}), service("web"), pod("first", WEB, on="a1"))


def test_uneven_spread_names_the_short_zones_in_order_and_why():
    cluster = one_replica_in_a(node("c1", "c", unschedulable=True), zones({"b": 2}, cpu="1"))
    assert notices(pod("second", WEB, cpu="2"), cluster) == {
        "UnevenSpread": "Zone a now has 2 replicas, while "
        "zone b has 0 and no node that fits: 2 Insufficient cpu; "
        "zone c has 0 and no node that fits: 1 node(s) were unschedulable."
    }


@pytest.mark.parametrize(
    ("other", "fields", "warned"),
    [
        (node("b1", "b", taints=[taint("node.kubernetes.io/not-ready")]), {}, True),
        (node("b1", "b", taints=[taint("dedicated")]), {}, False),
        (node("b1", "b"), {"nodeSelector": {ZONE: "a"}}, False),
    ],
)
def test_a_zone_that_the_pod_could_never_use_is_not_short(other, fields, warned):
    told = notices(pod("second", WEB, **fields), one_replica_in_a(other))
    assert ("UnevenSpread" in told) == warned


def test_a_difference_of_one_is_even():
    cluster = one_replica_in_a(node("b1", "b", pods=1), pod("second", WEB, on="b1"))
    assert notices(pod("third", WEB), cluster) == {}


def revision(hash_, deployment="web", **fields):
    labels = WEB | {"pod-template-hash": hash_}
    owner = replica_set(f"{deployment}-{hash_}")
    return {"labels": labels, "owner": owner, "affinity": anti_affinity(term(WEB))} | fields


def test_a_rollout_that_repels_its_old_revision_is_told_both_cures():
    cluster = cluster_of(node("a1"), pod("old", **revision("v1", on="a1")))
    message = explained(pod("surge", **revision("v2")), cluster).message
    assert message.startswith("0/1 nodes are available: 1 node(s) didn't match pod anti-affinity")
    assert "maxUnavailable" in message
    assert "matchLabelKeys" in message


@pytest.mark.parametrize(
    "running",
    [
        pytest.param([pod("old", **revision("v1", on="a1", terminating=True))], id="leaving"),
        pytest.param([pod("same", **revision("v2", on="a1"))], id="the same revision"),
        pytest.param([pod("other", **revision("v1", "shop", on="a1"))], id="another Deployment"),
        pytest.param(pods(2, "old", **revision("v1", on="a1")), id="one going is not enough"),
    ],
)
def test_no_cure_is_named_when_the_old_revision_is_not_what_blocks(running):
    assert decide(pod("surge", **revision("v2")), cluster_of(node("a1"), running)).advice == ""
