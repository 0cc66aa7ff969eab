"""When moves start, how they end, and how they back off, with the default timing."""

from itertools import pairwise

import pytest

from spread_scheduler.model.protection import REBALANCE
from tests import objects as o
from tests.objects import node, zones
from tests.scheduling.rebalancing.world import READY, SETTLE, World

NODES = zones({"a": 2, "b": 2, "c": 2})
LOPSIDED = "a1 a2 a1 b1 b2 b1"
EVEN = {"a": 2, "b": 2, "c": 2}
LONG = SETTLE + 100


def mid_move(**spec):
    """A pod is detached, and its replacement is not yet placed."""
    world = World(NODES).deploy("web", LOPSIDED, **spec)
    world.starts = lambda pod: False
    world.run(LONG, until=world.detached)
    assert world.detached()
    return world


def test_it_is_off_by_default():
    world = World(NODES, rebalance={"enabled": False}).deploy("web", LOPSIDED).run(3 * LONG)
    assert (world.log, world.zones()) == ([], {"a": 3, "b": 3})


def test_a_settled_workload_is_mended_without_losing_a_replica_and_then_left_alone():
    world = World(NODES).deploy("web", LOPSIDED).run(SETTLE - 1)
    assert not world.executor.moves
    world.run(3 * LONG)
    assert (world.results(), world.zones()) == (["moved"] * 2, EVEN)
    assert (world.fewest_ready, world.detached()) == ({"web": 6}, [])
    assert not world.driver.cluster.pending


def test_a_returning_node_must_be_steady_and_a_flapping_one_never_is():
    down = node("c1", "c", taints=[o.taint("node.kubernetes.io/unreachable")])
    world = World(zones({"a": 2, "b": 2}), down).deploy("web", LOPSIDED)
    for _ in range(4):
        world.run(SETTLE - 10).apply(node("c1", "c"))
        world.run(SETTLE - 10).apply(down)
    assert "moved" not in world.results()
    world.apply(node("c1", "c"))
    assert world.run(LONG).zones() == EVEN


def rolling(world):
    deployment = world.get("Deployment", "web")
    deployment["status"]["updatedReplicas"] = 3
    world.apply(deployment)


def changed(world):
    deployment = world.get("Deployment", "web")
    generation = deployment["metadata"].get("generation", 0) + 1
    deployment["metadata"]["generation"] = deployment["status"]["observedGeneration"] = generation
    world.apply(deployment)


def paused(world):
    deployment = world.get("Deployment", "web")
    deployment["spec"]["paused"] = True
    world.apply(deployment)


def being_deleted(world):
    replica_set = world.get("ReplicaSet", "web-1")
    replica_set["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    world.apply(replica_set)


def unready(world):
    world.starts = lambda pod: False
    world.make_unready("web-3")


def drained(world):
    world.apply(node("b2", "b", unschedulable=True))


@pytest.mark.parametrize("disturbance", [rolling, paused, being_deleted, unready, drained])
def test_nothing_moves_during(disturbance):
    world = World(NODES).deploy("web", LOPSIDED)
    disturbance(world)
    assert not world.run(3 * LONG, until=lambda: world.executor.moves).executor.moves


@pytest.mark.parametrize("disturbance", [changed, unready, drained])
def test_a_move_is_checked_again_just_before_it_starts(disturbance):
    world = World(NODES).deploy("web", LOPSIDED)
    world.refuses = lambda action: disturbance(world)
    world.run(LONG, until=lambda: world.log)
    assert (world.results(), world.detached()) == (["abandoned"], [])


def test_the_targets_room_is_held_until_the_replacement_comes():
    world = World(zones({"a": 2, "b": 2}), node("c1", "c", cpu="1")).deploy(
        "web", LOPSIDED, cpu="1"
    )
    world.replaces = False
    world.run(LONG, until=world.detached)
    [holder] = world.driver.scheduler.cluster.pending.values()
    assert not world.driver.scheduler.is_ours(
        holder
    )  # or a new leadership would wait for a write to it
    world.put(
        o.pod("other", {"app": "other"}, cpu="1", nodeSelector={o.ZONE: "c"}, owner=o.job("j"))
    )
    world.run(5).replaces = True
    world.run(5)
    assert (world.zones()["c"], world.zones("other")) == (1, {"-": 1})


def test_a_replacement_that_lost_its_room_preempts_nobody_and_is_undone():
    world = World(zones({"a": 1, "c": 1}, cpu="2")).deploy("web", "a1 a1", cpu="1", priority=5)
    world.run(LONG, until=world.detached)
    world.put(o.pod("low", {"app": "low"}, on="c1", cpu="2", owner=o.job("j")))
    [(_, ended)] = world.run(5).log
    assert (ended.result, world.zones()) == ("undone", {"a": 2})
    assert ended.why.startswith("the replacement fits nowhere: 0/2 nodes")


@pytest.mark.parametrize(("full", "result"), [(["c1"], "moved"), (["c1", "c2"], "undone")])
def test_a_replacement_that_lands_elsewhere_stays_only_if_that_helps_as_much(full, result):
    world = mid_move(cpu="1")
    world.starts = lambda pod: True
    for name in full:
        world.put(o.pod(f"on-{name}", {"app": "big"}, on=name, cpu="8", owner=o.job("j")))
    world.run(5, until=lambda: world.log)
    assert (world.results(), world.fewest_ready) == ([result], {"web": 6})


def test_replacements_that_are_never_ready_are_undone_and_tried_ever_more_rarely():
    world = mid_move().run(12 * (SETTLE + READY))
    assert set(world.results()) == {"undone"}
    pauses = [b - a for (a, _), (b, _) in pairwise(world.log)]
    assert len(pauses) >= 2
    assert all(later > 1.3 * earlier for earlier, later in pairwise(pauses))
    assert world.log[0][1].plan.target != world.log[1][1].plan.target
    assert world.fewest_ready == {"web": 6}


def test_without_a_replacement_it_is_undone():
    world = World(NODES).deploy("web", LOPSIDED)
    world.replaces = False
    [(_, ended)] = world.run(LONG).log
    assert (ended.result, ended.why, world.detached()) == (
        "undone",
        "no replacement was created",
        [],
    )


def test_the_old_pod_stays_for_min_ready_seconds():
    world = mid_move(fields={"minReadySeconds": 40})
    world.starts = lambda pod: True
    assert (world.run(39).results(), world.run(3).results()) == ([], ["moved"])


@pytest.mark.parametrize("disturbance", [changed, lambda world: world.delete("web-4")])
def test_a_change_in_the_middle_undoes_the_move(disturbance):
    world = mid_move()
    disturbance(world)
    assert (world.run(3).results(), world.detached()) == (["undone"], [])


@pytest.mark.parametrize(
    "annotation", [{"karpenter.sh/do-not-disrupt": "true"}, {REBALANCE: "never"}]
)
def test_a_pod_that_is_annotated_to_stay_in_the_middle_of_its_move_stays(annotation):
    world = mid_move()
    [name] = world.detached()
    world.pods[name]["metadata"]["annotations"] |= annotation
    world.put(world.pods[name])
    world.run(2).starts = lambda pod: True
    assert (world.run(5).results(), world.detached()) == (["undone"], [])
    assert annotation.items() <= world.pods[name]["metadata"]["annotations"].items()


def test_a_detaching_that_is_applied_and_then_reported_as_a_conflict_is_undone():
    world = World(NODES).deploy("web", LOPSIDED)
    world.reported = lambda action: "outdated" if action.write == "detach" else "accepted"
    world.run(LONG, until=world.detached)
    assert (world.run(3).results(), world.detached()) == (["abandoned", "undone"], [])


def test_an_eviction_that_is_refused_is_tried_until_the_deadline_and_then_undone():
    world = mid_move()
    world.starts, world.refuses = lambda pod: True, lambda action: action.write == "evict"
    assert world.run(READY - 10).detached()
    assert (world.run(60).results(), world.detached()) == (["undone"], [])
    assert world.fewest_ready == {"web": 6}


def test_an_undo_that_is_refused_is_never_given_up():
    world = mid_move()
    world.refuses = lambda action: True
    assert world.run(3 * READY).detached()
    world.refuses = lambda action: False
    assert not world.run(35).detached()


@pytest.mark.parametrize(
    ("ready", "enabled", "result"),
    [(False, True, "undone"), (True, True, "moved"), (True, False, "undone")],
)
def test_a_new_leader_finishes_or_undoes_a_move_even_with_rebalancing_off(ready, enabled, result):
    world = mid_move()
    world.starts, world.refuses = lambda pod: ready, lambda action: True
    world.run(3).refuses = lambda action: False
    world.new_leader(enabled=enabled)
    assert (world.run(3).results(), world.detached()) == ([result], [])
    assert (len(world.pods), world.fewest_ready) == (6, {"web": 6})


def test_a_copied_annotation_does_not_make_a_pod_detached():
    middle = mid_move()
    copied = middle.pods[middle.detached()[0]]["metadata"]["annotations"]
    assert not World(NODES).deploy("web", "a1 b1", annotations=copied).run(5).log


def test_a_workload_that_somebody_keeps_unbalancing_is_mended_ever_later():
    world, waits = World(NODES).deploy("web", "a1 a2 b1"), []
    for _ in range(5):
        start, ended = world.driver.now, len(world.log)
        world.run(20 * LONG, until=lambda ended=ended: len(world.log) > ended)
        waits.append(world.driver.now - start)
        [moved] = [pod for pod in world.of("web") if pod["spec"]["nodeName"][0] == "c"]
        world.run(2).put(moved | {"spec": moved["spec"] | {"nodeName": "a1"}})
    assert [round(wait // SETTLE) for wait in waits] == [1, 1, 2, 4, 8]


def test_scarce_room_goes_to_the_workload_that_would_lose_most():
    world = World(zones({"a": 2, "b": 2}), node("c1", "c", cpu="1"))
    for name, hosts in {"aa": LOPSIDED, "worst": "a1 a2", "zz": "a1 a2 b1"}.items():
        world.deploy(name, hosts, cpu="1")
    world.apply(node("b1", "b", cpu="3"), node("b2", "b", cpu="1"))
    world.run(3 * LONG)
    assert [name for name in ("aa", "worst", "zz") if world.zones(name)["c"]] == ["worst"]
    told = [ended.regarding.name for _, ended in world.log if ended.result == "refused"]
    assert sorted(told) == ["aa", "zz"]


def test_one_namespace_takes_at_most_half_of_the_moves():
    world = World(NODES, rebalance={"maxMoves": 4, "trialSeconds": 0})
    for number in range(6):
        world.deploy(f"stuck{number}", "a1 a2", namespace="stuck")
    world.deploy("web", LOPSIDED).starts = lambda pod: pod["metadata"]["namespace"] != "stuck"
    world.run(LONG)
    assert (world.zones(), len(world.detached())) == (EVEN, 2)
    world.starts = lambda pod: True
    assert world.run(30).results() == ["moved"] * 8


def test_a_namespace_with_many_pods_that_cannot_be_put_back_leaves_moves_to_the_others():
    world = World(NODES, rebalance={"maxMoves": 8, "trialSeconds": 0})
    for number in range(4):
        world.deploy(f"stuck{number}", "a1 a2", namespace="stuck")
    world.starts = lambda pod: pod["metadata"]["namespace"] != "stuck"
    world.run(SETTLE + 70).refuses = lambda action: action.namespace == "stuck"
    world.new_leader(maxMoves=2)
    world.deploy("web", LOPSIDED).run(LONG)
    assert (world.zones(), len(world.detached())) == (EVEN, 4)


def test_evict_takes_one_pod_at_a_time_and_stops_at_a_replacement_that_is_not_ready():
    world = World(NODES).deploy("web", LOPSIDED, annotations={REBALANCE: "evict"})
    world.starts = lambda pod: False
    world.run(5 * (SETTLE + READY))
    assert (world.results(), world.fewest_ready) == (["failed"], {"web": 5})
