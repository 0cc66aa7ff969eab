"""What a move must never cost, whatever happens around it."""

import json

import pytest

from spread_scheduler.model.detachment import DETACHED_FROM
from spread_scheduler.model.protection import REBALANCE
from spread_scheduler.scheduling.rebalancing.phases import Phase
from tests import objects as o
from tests.objects import node, zones
from tests.scheduling.rebalancing.test_moves import EVEN, LONG, LOPSIDED, NODES, mid_move
from tests.scheduling.rebalancing.test_planning import budget
from tests.scheduling.rebalancing.world import READY, SETTLE, World
from tests.spread.life import COST

ORIGINAL = [f"web-{number}" for number in range(6)]
THIRTY = "a1 a2 b1 b2 " * 7 + "a1 b1"
REVISION = "7d9f8c6b54"


def test_a_phase_cannot_be_skipped_or_gone_back_to():
    [move] = mid_move().executor.moves.values()
    for phase in (Phase.ASKING, Phase.STOPPING):
        with pytest.raises(ValueError, match="cannot go from"):
            move.enter(phase)


# Marks.


def mark_of(world):
    [name] = world.detached()
    return name, json.loads(world.pods[name]["metadata"]["annotations"][DETACHED_FROM])


DAMAGE = {
    "removed": lambda mark: None,
    "cut short": lambda mark: json.dumps(mark)[:30],
    "deeply nested": lambda mark: '{"x":' + "[" * 200_000,
    "another uid": lambda mark: json.dumps(mark | {"uid": "other"}),
    "another hash": lambda mark: json.dumps(mark | {"podTemplateHash": "2"}),
    "another ReplicaSet": lambda mark: json.dumps(mark | {"replicaSet": "api-1"}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_pod_whose_mark_is_damaged_is_put_back_where_it_came_from(damage):
    world = mid_move().deploy("api", "a1 b1 c1")
    world.starts, world.refuses = lambda pod: True, lambda action: True
    name, mark = mark_of(world.run(3))
    world.annotate(name, {DETACHED_FROM: DAMAGE[damage](mark)})
    world.refuses = lambda action: False
    world.new_leader()
    assert (world.run(3).results(), world.ready()) == (["undone"], ORIGINAL)
    metadata = world.pods[name]["metadata"]
    assert metadata["labels"]["pod-template-hash"] == "1"
    assert (metadata["ownerReferences"][0]["uid"], len(world.ready("api"))) == (mark["uid"], 3)


def test_a_pod_without_its_mark_does_not_outlive_its_revision():
    world = mid_move(revision=REVISION)
    world.annotate(mark_of(world)[0], {DETACHED_FROM: None})
    world.scale("web", 0)
    world.new_leader()
    assert not world.run(10).detached()


def test_the_mark_is_the_one_that_earlier_releases_wrote():
    world = mid_move()
    assert world.pods[mark_of(world)[0]]["metadata"]["annotations"][DETACHED_FROM] == (
        '{"replicaSet":"web-1","uid":"replicaset-default-web-1","podTemplateHash":"1",'
        '"deploymentUid":"deployment-default-web"}'
    )


def claim(replica_set, owner):
    uid = o.uid_of(owner)
    mark = {"replicaSet": replica_set, "uid": uid, "deploymentUid": uid}
    return {DETACHED_FROM: json.dumps(mark | {"podTemplateHash": replica_set.split("-")[-1]})}


@pytest.mark.parametrize("replica_set", ["db", "web-1"])
def test_a_mark_on_the_pods_of_a_stateful_set_moves_nothing(replica_set):
    marked = claim(replica_set, o.stateful_set("db"))
    world = World(NODES).deploy("web", "a1 b1 c1")
    world.deploy("db", "a1 b1 c1", "StatefulSet", annotations=marked)
    assert (world.run(LONG).log, len(world.pods)) == ([], 6)


@pytest.mark.parametrize("replica_set", ["web-1", "web-db", f"web-{REVISION}"])
def test_a_mark_on_a_pod_that_somebody_else_gave_to_a_deployment_moves_nothing(replica_set):
    world = World(NODES).deploy("web", "a1 b1 c1")
    owner = world.get("Deployment", "web")
    marked = claim(replica_set, owner)
    world.put(o.pod("web-db-x7k2p", {"app": "db"}, on="a1", owner=owner, annotations=marked))
    assert (world.run(LONG).log, len(world.pods)) == ([], 4)


@pytest.mark.parametrize("owner", [o.job("j"), o.deployment("d")])
def test_a_pod_counts_whatever_its_mark(owner):
    marked = {DETACHED_FROM: '{"x":' + "[" * 200_000}
    theirs = o.pod("p", on="a1", owner=owner, annotations=marked, schedulerName="other")
    assert len(World(NODES, theirs).driver.cluster.placed) == 1


def test_pods_that_cannot_be_put_back_hold_up_no_other_namespace():
    world = World(NODES)
    for name in ("one", "two"):
        world.deploy(name, "a1 a2", namespace=name)
    world.starts = lambda pod: pod["metadata"]["namespace"] == "default"
    world.run(LONG).refuses = lambda action: action.namespace != "default"
    world.new_leader(maxMoves=1)
    assert (world.deploy("web", LOPSIDED).run(2 * LONG).zones(), len(world.detached())) == (EVEN, 2)


# Preemption. The World fails on any Preempt.


def crowded(**spec):
    world = World(zones({"a": 1, "c": 1}, cpu="2"))
    return world.deploy("web", "a1 a1", cpu="1", priority=5, **spec)


def take(world, host, cpu):
    world.put(o.pod(f"low-{host}", {"app": "low"}, on=host, cpu=cpu, owner=o.job("j")))


@pytest.mark.parametrize("new_leader", [False, True])
def test_no_replacement_preempts_however_many_there_are(new_leader):
    world = crowded()
    world.starts = lambda pod: False
    world.run(LONG, until=lambda: world.zones()["c"]).refuses = lambda action: True
    take(world, "c1", "2")
    for _ in range(3):
        world.delete("web-2")
        if new_leader:
            world.new_leader()
        assert world.run(20).zones() == {"a": 2, "-": 1}
    world.refuses = lambda action: False
    assert (world.run(40).zones(), world.detached()) == ({"a": 2}, [])


def test_a_replacement_that_outlives_its_move_does_not_preempt_but_a_new_replica_does():
    world = crowded()
    take(world, "c1", "2")
    replica_set = world.get("ReplicaSet", "web-1")
    late = o.pod("late", owner=replica_set, cpu="1", priority=5)
    world.driver.apply(late)
    kinds = {type(action).__name__ for action in world.driver.run(1)}
    assert kinds & {"Unschedulable", "Preempt"} == {"Unschedulable"}
    replica_set["spec"]["replicas"] = 3
    world.apply(replica_set)
    assert "Preempt" in {type(action).__name__ for action in world.driver.run(3)}


@pytest.mark.parametrize("rejected", [False, True], ids=["the first", "a second"])
def test_the_replacement_of_an_evicted_pod_waits_for_that_pods_room(rejected):
    world = crowded(annotations={REBALANCE: "evict"})
    world.stop_seconds = 60
    world.run(LONG, until=lambda: world.zones()["c" if rejected else "-"])
    take(world, "c1", "2")
    if rejected:
        world.delete("web-2")
    assert (world.run(80).zones(), len(world.ready())) == ({"a": 2}, 2)


def test_a_new_leader_lets_it_wait_for_that_room_too():
    world = crowded(annotations={REBALANCE: "evict"})
    world.stop_seconds = 60
    world.run(LONG, until=lambda: world.zones()["-"])
    take(world, "c1", "2")
    world.new_leader()
    assert (world.run(80).zones(), len(world.ready())) == ({"a": 2}, 2)


# Undoing.


@pytest.mark.parametrize("annotations", [{}, {COST: "100"}], ids=["our costs", "their costs"])
@pytest.mark.parametrize("new_leader", [False, True])
@pytest.mark.parametrize("is_the_old_pod", [False, True])
def test_an_undo_removes_the_replacement_though_another_pod_is_briefly_unready(
    is_the_old_pod, new_leader, annotations
):
    world = mid_move(annotations=annotations).run(READY - 2)
    other = next(name for name in ORIGINAL if (name in world.detached()) == is_the_old_pod)
    world.make_unready(other)
    world.annotate(other, {COST: "-1000"})
    if new_leader:
        world.new_leader()
    world.run(4).starts = lambda pod: pod["metadata"]["name"] == other
    assert (world.run(3).results(), sorted(world.pods)) == (["undone"], ORIGINAL)
    [removed] = world.scaled_down
    assert removed["metadata"]["annotations"][COST] == annotations.get(COST, str(-(2**31)))


def stay(world):
    world.annotate(world.detached()[0], {"karpenter.sh/do-not-disrupt": "true"})


def with_a_ready_replacement():
    world = mid_move(fields={"minReadySeconds": 40})
    world.starts = lambda pod: pod["metadata"]["name"] not in ORIGINAL
    return world.run(3)


@pytest.mark.parametrize("recovers", [True, False])
def test_an_undo_with_a_ready_replacement_gives_an_unready_pod_time_to_recover(recovers):
    world = with_a_ready_replacement()
    world.make_unready("web-4")
    stay(world)
    assert len(world.run(READY - 10).pods) == 7
    world.starts = lambda pod: recovers
    assert (world.run(15).results(), len(world.ready())) == (["undone"], 6)
    assert ("web-4" in world.pods) == recovers


def test_an_undo_removes_no_ready_pod_while_a_budget_forbids_it():
    world = with_a_ready_replacement()
    world.apply(budget({"app": "web"}, 0))
    assert len(world.run(5 * READY).ready()) == 7
    world.apply(budget({"app": "web"}, 1))
    assert (world.run(35).results(), world.ready()) == (["undone"], ORIGINAL)


def test_a_scheduler_that_stops_puts_its_pods_back():
    world = mid_move()
    rebalancer = world.driver.scheduler.reconciler.rebalancer
    rebalancer.stop()
    assert rebalancer.has_detached_pods
    assert (world.run(3 * LONG).results(), world.ready()) == (["undone"], ORIGINAL)
    assert not rebalancer.has_detached_pods


# Trials.


def crash_in_c(world, after, seconds, restart=False):
    """Gives the most pods that were in zone c at once."""
    ready_at, most = {}, 0
    world.starts = lambda pod: restart or pod["metadata"]["uid"] not in ready_at
    for _ in range(seconds):
        in_c = [p for p in world.run(1).pods.values() if p["spec"].get("nodeName", "-")[0] == "c"]
        most = max(most, len(in_c))
        for pod in (pod for pod in in_c if "status" in pod):
            if (
                world.driver.now
                >= ready_at.setdefault(pod["metadata"]["uid"], world.driver.now) + after
            ):
                ready_at[pod["metadata"]["uid"]] = world.driver.now
                world.make_unready(pod["metadata"]["name"])
    return most


@pytest.mark.parametrize("settle", [1, SETTLE])
@pytest.mark.parametrize(
    ("after", "restart", "lost"), [(20, False, 1), (20, True, 1), (100, False, 3)]
)
def test_a_zone_in_which_pods_crash_gets_few(after, restart, lost, settle):
    world = World(NODES, rebalance={"settleSeconds": settle}).deploy("web", THIRTY)
    assert 1 <= crash_in_c(world, after, settle + 250, restart) <= lost


def test_one_workload_tries_a_zone_for_its_whole_namespace():
    world = World(NODES)
    for number in range(8):
        world.deploy(f"app{number}", "a1 a2 b1")
    assert crash_in_c(world, 20, SETTLE + 300) == 1


def test_moves_double_while_their_pods_stay_ready():
    times = [at for at, _ in World(NODES).deploy("web", THIRTY).run(3 * SETTLE).log]
    for earlier, at in enumerate(times):
        passed = sum(each <= at - 60 for each in times)
        assert earlier - passed <= passed
    assert (len(times), times[-1] - times[0] < 5 * 60) == (10, True)


# Pods that are slow to stop, and quotas.


@pytest.mark.parametrize("method", ["surge", "evict"])
@pytest.mark.parametrize("new_leader", [False, True])
def test_a_move_is_not_over_until_its_old_pod_is_gone(method, new_leader):
    world = World(NODES, rebalance={"maxMoves": 1, "method": method}).deploy("web", THIRTY)
    world.stop_seconds = 600
    if new_leader:
        world.run(LONG).new_leader()
    assert (world.run(SETTLE + 1000).most_pods, world.zones()["c"] > 1) == (31, True)


def test_max_moves_counts_the_pods_that_are_stopping_but_not_for_ever():
    world = World(NODES, rebalance={"maxMoves": 1})
    world.deploy("one", "a1 a2", namespace="one").deploy("two", "a1 a2", namespace="two")
    world.stop_seconds = 10**6
    assert (len(world.run(3600).pods), len(world.run(1200).pods)) == (5, 6)


def test_a_stateful_set_may_take_longer_to_stop_than_to_get_ready():
    world = World(NODES, rebalance={"method": "evict"}).deploy("web", "a1 a2 b1", "StatefulSet")
    world.stop_seconds = READY + 100
    assert world.run(LONG + READY + 100).results() == ["moved"]


@pytest.mark.parametrize(("method", "spare"), [("surge", 1), ("evict", 0)])
@pytest.mark.parametrize("apps", [["web"], ["web", "api", "shop"]])
def test_a_quota_with_just_enough_room_undoes_no_move(apps, method, spare):
    world = World(NODES, rebalance={"method": method, "trialSeconds": 0})
    for name in apps:
        world.deploy(name, LOPSIDED)
    world.quota, world.stop_seconds = len(world.pods) + spare, 8
    assert world.run(2 * LONG).results() == ["moved"] * 2 * len(apps)


def test_a_full_quota_undoes_all_the_moves_that_wait_for_it():
    world = World(NODES, rebalance={"trialSeconds": 0}).deploy("web", LOPSIDED)
    world.deploy("api", LOPSIDED).quota = 12
    assert (world.run(LONG).results(), world.detached()) == (["undone"] * 2, [])


def test_pods_that_are_stuck_on_a_dead_node_hold_up_no_move():
    dead = node("a3", "a", taints=[o.taint("node.kubernetes.io/unreachable")])
    world = World(NODES, dead).deploy("web", f"{LOPSIDED} a3")
    world.stop_seconds = 10**6
    world.stop("web-6")
    world.stop_seconds = 0
    assert world.run(LONG).results() == ["moved"]
