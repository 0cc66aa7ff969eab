"""Zones that have no node, and the wait for a node that is on its way."""

from collections import Counter
from cProfile import Profile

import pytest

from spread_scheduler.cache.offers import REMEMBERED_SECONDS
from spread_scheduler.model.hints import ADDED_CONSTRAINT
from spread_scheduler.model.pod import SHARES
from spread_scheduler.scheduling.actions import Bind
from tests import objects as o
from tests.objects import ZONE, node, pod, pods
from tests.scheduling.driver import Driver
from tests.situations import cluster_of, fitting, notices

WEB, OWNER, KIND = {"app": "web"}, o.replica_set("web"), "karpenter.sh/capacity-type"
UNSCHEDULABLE = {
    "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
}
NOT_READY = [o.taint("node.kubernetes.io/not-ready")]


def karpenter(kind, name, labels=None, **fields):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "karpenter.sh/v1", "kind": kind, "metadata": metadata, **fields}


def pool(zones, labels=None, **spec):
    spec["requirements"] = [o.expression(ZONE, "In", *zones)]
    template = {"metadata": {"labels": labels or {}}, "spec": spec}
    return karpenter("NodePool", "pool", spec={"template": template})


def claim(zone, **labels):
    spec = {"requirements": [o.expression(ZONE, "In", zone)]}
    return karpenter("NodeClaim", f"claim-{zone}", labels, spec=spec)


def waiting(count, **fields):
    return pods(count, "web", WEB, owner=OWNER, status=UNSCHEDULABLE, **fields)


def per_zone(driver):
    return Counter(each.node_name[0] for each in driver.cluster.placed.values())


def second_replica(*objects, spec=None, **settings):
    cluster = cluster_of(
        node("a1", "a", labels={"pool": "x"}), pod("first", owner=OWNER, on="a1"), objects
    )
    return notices(pod("second", owner=OWNER, **spec or {}), cluster, **settings)


@pytest.mark.parametrize(
    ("objects", "settings"), [([pool("ab")], {}), ([], {"autoscaling": {"zones": ["a", "b"]}})]
)
def test_a_zone_in_which_a_node_can_be_had_is_short(objects, settings):
    told = second_replica(objects, **settings)["UnevenSpread"]
    assert told.startswith("Zone a now has 2 replicas, while zone b has 0 and no node.")


@pytest.mark.parametrize(
    ("offered", "spec", "is_short"),
    [
        (pool("ab", taints=[o.taint("gpu")]), {}, False),
        (pool("ab", taints=[o.taint("gpu")]), {"tolerations": [o.toleration("gpu")]}, True),
        (pool("ab"), {"nodeSelector": {ZONE: "a"}}, False),
        (pool("ab"), {"nodeSelector": {"pool": "x"}}, False),
        (pool("ab", {"pool": "x"}), {"nodeSelector": {"pool": "x"}}, True),
        (pool("a"), {}, False),
    ],
)
def test_but_only_if_the_pod_could_run_there(offered, spec, is_short):
    assert bool(second_replica(offered, spec=spec)) == is_short


def test_a_zone_outlives_its_last_node_by_an_hour():
    driver = Driver(o.zones({"a": 1}), last := node("b1", "b"), pod("first", owner=OWNER, on="a1"))
    driver.delete(last)
    warned = []
    for name in ("soon", "later"):
        driver.apply(pod(name, owner=OWNER))
        warned.append(bool(driver.next().placement.warnings))
        driver.run(REMEMBERED_SECONDS + 60)
    assert warned == [True, False]


@pytest.mark.parametrize("when", ["ScheduleAnyway", "DoNotSchedule"])
def test_the_constraint_that_we_added_refuses_no_node(when):
    added = {"annotations": {ADDED_CONSTRAINT: when}}
    spec = {
        "topologySpreadConstraints": [
            o.spread(WEB, when=when, minDomains=3, nodeTaintsPolicy="Honor")
        ]
    }
    cluster = cluster_of(node("a1", "a"), node("no-zone"), pod("first", WEB, on="a1"))
    assert fitting(pod("p", WEB, **spec, **added), cluster) == ["a1", "no-zone"]


@pytest.mark.parametrize(("size", "first", "last"), [(6, 2, 2), (7, 3, 2), (12, 4, 4), (2, 1, 0)])
@pytest.mark.parametrize("coming", [claim, lambda zone: node(f"{zone}1", zone, taints=NOT_READY)])
def test_each_node_that_boots_takes_its_share_at_once(coming, size, first, last):
    driver = Driver(node("a1", "a"), coming("b"), coming("c"), waiting(size))
    driver.binds(1)
    assert per_zone(driver) == {"a": first}
    for zone in "bc":
        driver.apply(node(f"{zone}1", zone))
        driver.binds(1)
    assert per_zone(driver) == Counter(a=first, b=size - first - last, c=last)


def test_a_pod_costs_no_more_for_the_siblings_that_wait_with_it():
    def calls_for_a_pod(size):
        driver = Driver(node("a1", "a"), claim("b"), claim("c"), waiting(size))
        driver.next()
        with Profile() as profile:
            assert isinstance(driver.next(), Bind)
        return sum(each.callcount for each in profile.getstats())

    assert calls_for_a_pod(600) < 1.2 * calls_for_a_pod(12)


def test_only_a_pod_beyond_its_zones_share_is_warned_of():
    driver = Driver(node("a1", "a"), claim("b"), waiting(4), autoscaling={"waitSeconds": 10})
    binds = [each for each in driver.run(11) if isinstance(each, Bind)]
    assert [bool(each.placement.warnings) for each in binds] == [False, False, True, True]


def test_a_zone_that_sells_no_node_is_not_waited_for():
    driver = Driver(pool("abc"), node("a1", "a"), claim("b"), waiting(6))
    driver.binds(1)
    assert per_zone(driver) == {"a": 3}


def test_the_wait_is_explained_and_ends():
    driver = Driver(node("a1", "a"), claim("b"), waiting(2), autoscaling={"waitSeconds": 10})
    _, waits = driver.run(9.9)
    assert waits.failure.message.endswith("waits for a node that is on its way in zone b.")
    assert driver.binds(0.2) == {"web-1": "a1"}


def test_it_ends_at_once_if_the_node_is_not_to_be_had():
    driver = Driver(node("a1", "a"), bought := claim("b"), waiting(2))
    driver.binds(1)
    driver.delete(bought)
    assert driver.binds(0.5) == {"web-1": "a1"}


def test_a_pod_that_needed_a_placeholder_takes_the_room_that_it_bought():
    driver = Driver(claim("b"), both := waiting(2))
    driver.run(1)
    for each in both:
        driver.scheduler.expect_no_node(o.uid_of(each))
    driver.apply(node("a1", "a"))
    assert len(driver.binds(2)) == 2


def old(built, year):
    built["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"
    return built


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param([claim("b"), pods(4, "web", owner=OWNER)], id="it always had room"),
        pytest.param(
            [
                old(node("b1", "b", taints=NOT_READY), 2020),
                [old(each, 2030) for each in waiting(4)],
            ],
            id="the other node is in trouble, not new",
        ),
    ],
)
def test_no_other_pod_waits(objects):
    assert len(Driver(node("a1", "a"), *objects).binds()) == 4


def test_a_value_with_a_share_is_waited_for_too():
    shares = {SHARES: f"{KIND}: {{spot: 3, on-demand: 1}}"}
    bought = claim("a", **{KIND: "on-demand"})
    driver = Driver(node("a1", "a", labels={KIND: "spot"}), bought, waiting(8, annotations=shares))
    assert len(driver.binds(1)) == 6
