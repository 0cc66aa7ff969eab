"""The leader's part in a drain. The webhook's is tested in tests/cluster/rebalancing."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from spread_scheduler.kube.holds import FORGOTTEN_AFTER, stage_of
from spread_scheduler.model import api
from spread_scheduler.model.protection import REBALANCE
from tests import objects as o
from tests.objects import node, zones
from tests.scheduling.rebalancing.test_histories import OF_WRITES, History
from tests.scheduling.rebalancing.world import READY, World
from tests.scheduling.test_autoscaling import pool

DRAINS = {"enabled": False, "drains": True}
TWELVE = "a1 a2 b1 b2 c1 c2 " * 2
IS_REPLACED = "its replacement is Ready"


def world_of(*objects, nodes=None, **rebalance):
    return World(nodes or zones({"a": 2, "b": 2, "c": 2}), *objects, rebalance=DRAINS | rebalance)


def cordon(world, hosts, cordoned=True):
    for host in hosts.split():
        made = world.get("Node", host)
        world.apply(made | {"spec": made.get("spec", {}) | {"unschedulable": cordoned}})


def on(world, hosts):
    pods = (pod for pod in world.pods.values() if "deletionTimestamp" not in pod["metadata"])
    return [pod for pod in pods if pod["spec"].get("nodeName") in hosts.split()]


def hold_of(pod):
    return next(iter(pod.get("status", {}).get("conditions", [])[1:]), {})


def hold(world, hosts):
    cordon(world, hosts)
    for pod in on(world, hosts):
        world.set_hold(pod, {"status": "True"})
    return world


def released(world, hosts):
    return [why for pod in on(world, hosts) if (why := hold_of(pod).get("message"))]


def evict_released(world, hosts):
    for pod in on(world, hosts):
        if hold_of(pod).get("status") == "False":
            world.stop(pod["metadata"]["name"])


def drain(world, hosts, seconds=30):
    hold(world, hosts)
    for _ in range(seconds):
        evict_released(world.run(1), hosts)
    assert not on(world, hosts)
    return world


def test_a_cordon_alone_moves_nothing():
    world = world_of(enabled=True).deploy("web", TWELVE)
    cordon(world, "a1")
    assert (world.run(1000).most_pods, world.log) == (12, [])


@pytest.mark.parametrize(
    ("hosts", "after"),
    [("a1", {"a": 4, "b": 4, "c": 4}), ("a1 a2", {"b": 6, "c": 6})],
    ids=["a node", "a zone"],
)
def test_the_replacements_start_together_and_land_evenly(hosts, after):
    world = world_of(maxMoves=1).deploy("web", TWELVE)
    moved = len(on(world, hosts))
    drain(world, hosts, seconds=6)
    assert (world.zones(), world.fewest_ready) == (after, {"web": 12})
    assert (world.most_pods, world.results()) == (12 + moved, ["moved"] * moved)


def test_each_pod_goes_once_one_replacement_is_ready_and_we_evict_none():
    world = world_of().deploy("web", TWELVE)
    world.starts = lambda pod: pod["metadata"]["name"] == "web-13"
    hold(world, "a1 a2").run(60)
    assert (released(world, "a1 a2"), len(world.ready())) == ([IS_REPLACED], 13)


def test_a_replica_that_was_never_ready_holds_up_no_other():
    world = world_of().deploy("web", TWELVE)
    world.starts = lambda pod: pod["metadata"]["name"] != "web-3"
    world.make_unready("web-3")
    assert len(drain(world, "a1", seconds=6).ready()) == 11


def test_it_waits_out_min_ready_seconds():
    world = hold(world_of().deploy("web", "a1", fields={"minReadySeconds": 20}), "a1")
    assert (released(world.run(20), "a1"), released(world.run(4), "a1")) == ([], [IS_REPLACED])


def test_a_replacement_that_is_deleted_is_waited_for_anew():
    world = world_of().deploy("web", "a1")
    world.starts = lambda pod: False
    hold(world, "a1").run(5).delete("web-1")
    assert not released(world.run(5), "a1")
    world.starts = lambda pod: True
    assert released(world.run(3), "a1") == [IS_REPLACED]


def test_a_late_replacement_stays_when_the_pod_goes():
    world = world_of().deploy("web", "a1")
    world.starts = lambda pod: False
    assert released(hold(world, "a1").run(93), "a1") == [
        "the replacement was not Ready within 90 s"
    ]
    evict_released(world, "a1")
    assert (world.run(2).results(), list(world.pods), world.scaled_down) == (
        ["failed"],
        ["web-1"],
        [],
    )


def test_with_room_for_some_the_others_are_released_at_once_and_preempt_nobody():
    low = o.pod("low", {"app": "low"}, on="b1", cpu="3", owner=o.job("j"))
    world = world_of(low, nodes=zones({"a": 1, "b": 1}, cpu="4"))
    world.deploy("web", "a1 a1 a1", cpu="1", priority=5)
    whys = sorted(why[:30] for why in released(hold(world, "a1").run(8), "a1"))
    assert len(whys) == 3
    assert [why for why in whys if "fits nowhere" not in why] == [IS_REPLACED]


def test_it_waits_for_a_node_where_an_autoscaler_can_add_one():
    world = world_of(pool("abc"), nodes=[node("a1", "a")]).deploy("web", "a1 a1")
    assert (released(hold(world, "a1").run(40), "a1"), world.zones()["-"]) == ([], 2)
    world.apply(node("b1", "b"))
    assert released(world.run(35), "a1") == [IS_REPLACED] * 2


def test_moves_take_turns_at_a_quota_and_give_way_to_a_full_one():
    world = world_of().deploy("web", TWELVE)
    world.quota, world.stop_seconds = 13, 8
    assert drain(world, "a1 a2", seconds=60).fewest_ready == {"web": 12}
    world.quota = 12
    whys = released(hold(world.run(10), "b1").run(10), "b1")
    assert whys == ["the replacement was refused: exceeded quota"] * 3


def budget(name="budget", healthy=1, needed=1, **spec):
    status = {"currentHealthy": healthy, "desiredHealthy": needed}
    return o.disruption_budget(name, {"app": "web"}, **spec) | {"status": status}


@pytest.mark.parametrize(
    ("objects", "spec", "words"),
    [
        ([budget(maxUnavailable=0)], {}, "forbids every eviction"),
        ([budget(maxUnavailable="0%")], {}, "forbids every eviction"),
        ([budget(minAvailable="100%")], {}, "forbids every eviction"),
        ([budget(minAvailable=2, needed=2)], {}, "would forbid the eviction even then"),
        ([budget(minAvailable=1), budget("other", minAvailable=0)], {}, "two budgets"),
        ([], {"kind": "StatefulSet"}, "not a Deployment"),
        ([], {"fields": {"strategy": {"type": "Recreate"}}}, "Recreate"),
        ([], {"annotations": {REBALANCE: "never"}}, "rebalance: never"),
        ([], {"nodeSelector": {o.ZONE: "a"}}, "fits nowhere"),
    ],
)
def test_a_pod_that_cannot_surge_is_released_untouched(objects, spec, words):
    world = world_of(objects, nodes=zones({"a": 1, "b": 1})).deploy("web", "a1", **spec)
    [why] = released(hold(world, "a1").run(1), "a1")
    assert words in why
    assert (world.most_pods, world.detached()) == (1, [])


@pytest.mark.parametrize(
    "spec",
    [
        {"volumes": [{"name": "scratch", "emptyDir": {}}]},
        {"annotations": {"karpenter.sh/do-not-disrupt": "true"}},
        {"fields": {"paused": True}},
    ],
)
def test_what_only_asks_that_a_pod_be_left_alone_does_not_make_its_drain_worse(spec):
    assert drain(world_of().deploy("web", "a1", **spec), "a1").fewest_ready == {"web": 1}


def test_a_pod_that_cannot_be_detached_is_released():
    world = world_of().deploy("web", "a1")
    world.refuses = lambda action: True
    assert (released(hold(world, "a1").run(60), "a1"), world.results()) == (["refused"],) * 2


@pytest.mark.parametrize("starts", [True, False])
def test_an_uncordon_puts_the_pods_back_and_the_next_drain_is_held_anew(starts):
    world = world_of().deploy("web", TWELVE)
    before, world.starts = sorted(world.pods), lambda pod: starts
    cordon(hold(world, "a1 a2").run(5), "a1 a2", cordoned=False)
    assert (sorted(world.run(15).pods), world.results()) == (before, ["undone"] * 4)
    assert not any(map(hold_of, world.pods.values()))
    world.starts = lambda pod: True
    assert drain(world, "a1").fewest_ready == {"web": 12}


def test_a_drain_that_is_given_up_leaves_no_extra_pod():
    world = hold(world_of().deploy("web", "a1"), "a1").run(3 * READY)
    assert (list(world.pods), world.detached(), world.results()) == (["web-0"], [], ["undone"])


def test_a_leader_that_stops_leaves_the_moves_to_its_successor():
    world = world_of().deploy("web", TWELVE)
    world.starts = lambda pod: False
    hold(world, "a1 a2").run(3).driver.scheduler.reconciler.rebalancer.stop()
    world.run(3).new_leader()
    assert (released(world.run(10), "a1 a2"), len(world.detached())) == ([], 4)
    world.starts = lambda pod: True
    assert (released(world.run(3), "a1 a2"), world.scaled_down) == ([IS_REPLACED] * 4, [])


def test_a_leader_with_drains_off_releases_the_pods_and_puts_them_back():
    world = world_of().deploy("web", "a1", revision="7d9f8c6b54")
    world.starts = lambda pod: False
    hold(world, "a1").run(3).new_leader(drains=False)
    assert (released(world.run(5), "a1"), world.detached()) == (["rebalance.drains is off"], [])


@pytest.mark.parametrize("seed", range(12))
def test_no_crash_or_lost_reply_costs_a_replica_or_strands_a_pod(seed):
    history, dice = History(seed, starts=True), random.Random(seed)
    world = history.world
    world.new_leader(**DRAINS)
    faults = [fault for fault in OF_WRITES if fault.__name__ != "refused"]
    history.fault_at = lambda: dice.choice(faults) if dice.random() < 0.5 else None
    hold(world, "a1 a2")
    for second in range(120):
        for due in [each for each in history.later if each[0] <= world.driver.now]:
            history.later.remove(due)
            due[1]()
        if second % 5 == 0:
            evict_released(world, "a1 a2")
        world.run(1)
    assert (world.zones(), world.fewest_ready) == ({"b": 3, "c": 3}, {"web": 6}), history.faults
    assert not world.executor.moves


@pytest.mark.parametrize(
    ("status", "age", "stage"),
    [
        ("True", 0, "held"),
        ("True", 88, "held"),
        ("True", 89, "over"),  # the times are whole seconds
        ("True", -1000, "over"),
        ("False", 0, "over"),
        ("False", FORGOTTEN_AFTER + 91, "none"),
    ],
)
def test_a_hold_ends_by_itself(status, age, stage):
    held = api.Condition(status=status, last_transition_time="2030-01-01T00:00:00Z")
    assert stage_of(held, datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=age), 90) == stage
