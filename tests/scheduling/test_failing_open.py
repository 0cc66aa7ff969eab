"""While the webhook fails open, the default scheduler places some of a workload's pods."""

import asyncio

import pytest

from spread_scheduler.cache.ranks import FIRST_RANK
from spread_scheduler.model.pod import rank_annotations
from spread_scheduler.scheduling.rank_repairs import Rerank
from spread_scheduler.service.workload_metrics import WorkloadMetrics
from tests import objects as o
from tests.scheduling.driver import Driver
from tests.scheduling.rebalancing.world import World

NODES, WEB = o.zones({"a": 3, "b": 3, "c": 3}), o.replica_set("web", 9)


def ours(zones="abc"):
    return [
        o.pod(
            f"{zone}-{rank}",
            owner=WEB,
            on=f"{zone}{rank + 1}",
            annotations=rank_annotations(FIRST_RANK + rank),
        )
        for zone in zones
        for rank in (0, 1)
    ]


def theirs(*hosts):
    return [o.pod(f"t-{on}", owner=WEB, on=on, schedulerName="default-scheduler") for on in hosts]


@pytest.mark.parametrize("while_leading", [False, True])
def test_its_pods_get_their_place_in_the_order(while_leading):
    driver = Driver(NODES, WEB, ours())
    if while_leading:
        driver.scheduler.start_leading(1)
        assert driver.run(10) == []
    driver.apply(theirs("a3", "b3"))
    if not while_leading:
        driver.scheduler.start_leading(1)
    [repair] = driver.run(10)
    assert isinstance(repair, Rerank)
    assert {pod.name: rank - FIRST_RANK for pod, rank in repair.ranks} == {"t-a3": 2, "t-b3": 2}


def test_its_pods_count_in_the_metrics():
    def zone_skew(*pods):
        metrics = WorkloadMetrics(Driver(NODES, WEB, *pods).scheduler, lambda: True)
        return list(asyncio.run(metrics.measure()).skew.values())

    assert zone_skew(ours("bc"), theirs("a1", "a2")) == []
    assert zone_skew(ours("bc"), theirs("b3")) == [3]
    assert zone_skew(theirs("a1", "a2")) == []


@pytest.mark.parametrize("new_leader", [False, True])
@pytest.mark.parametrize(
    ("spec", "annotations"),
    [({"schedulerName": "default-scheduler"}, {}), ({}, {"spread-scheduler/rebalance": "never"})],
)
def test_a_newest_pod_that_must_stay_holds_back_no_other(spec, annotations, new_leader):
    world = World(NODES).deploy("web", "a1 a2 a3 b1 b2 b3")
    newest = world.pods["web-5"]
    world.delete("web-5")
    newest["spec"] |= spec
    newest["metadata"] |= {"annotations": annotations, "creationTimestamp": "2029-01-01T00:00:00Z"}
    world.put(newest)
    if new_leader:
        world.new_leader()

    world.run(500)

    assert world.zones() == {"a": 2, "b": 2, "c": 2}
    assert world.pods["web-5"]["metadata"]["uid"] == newest["metadata"]["uid"]
