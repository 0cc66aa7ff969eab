"""Which pods are moved, how many, and why not."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from spread_scheduler.model.protection import REBALANCE
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.planner import plan_moves
from spread_scheduler.spread.workloads import workloads
from tests import objects as o
from tests.objects import HOST, ZONE, node, zones
from tests.scheduling.rebalancing.world import SETTLE, World
from tests.spread.trees import THREE_LEVELS, host, random_tree, skews

NODES = zones({"a": 2, "b": 2, "c": 2})
LOPSIDED = "a1 a2 a1 b1 b2 b1"
EVICT = {REBALANCE: "evict"}


def plan(world):
    scheduler = world.driver.scheduler
    cluster, settings = scheduler.cluster, scheduler.settings
    [workload] = workloads(cluster, list(cluster.placed.values()), settings)
    before = dict(cluster.placed)
    result = plan_moves(workload, Algorithm(cluster, settings))
    assert cluster.placed == before
    return result


def fewest_moves(nodes, hosts, key):
    """To make one level even: the fullest domains keep the spare pods."""
    domain_of = {each["metadata"]["name"]: each["metadata"]["labels"][key] for each in nodes}
    held = Counter(domain_of[name] for name in hosts)
    counts = sorted((held[domain] for domain in set(domain_of.values())), reverse=True)
    share, spare = divmod(len(hosts), len(counts))
    return sum(max(count - share - (number < spare), 0) for number, count in enumerate(counts))


@pytest.mark.parametrize("seed", range(40))
def test_the_moves_are_the_fewest_and_end_even(seed):
    dice = random.Random(seed)
    nodes = random_tree(dice)
    names = [each["metadata"]["name"] for each in nodes]
    hosts = dice.choices(dice.sample(names, dice.randint(1, len(names))), k=dice.randint(2, 18))

    by_zone = plan(World(nodes, spreadOver=[ZONE]).deploy("web", " ".join(hosts)))
    assert len(by_zone.moves) == fewest_moves(nodes, hosts, ZONE)

    asks = {"spread-scheduler/spread-over": ",".join(THREE_LEVELS)}
    everywhere = plan(World(nodes).deploy("web", " ".join(hosts), annotations=asks))
    after = [pod.node_name for pod in everywhere.after.pods]
    assert max(skews(nodes, after, THREE_LEVELS)) <= 1
    # No pod moves twice, and none leaves a node that another comes to.
    assert len(everywhere.moves) == (Counter(hosts) - Counter(after)).total()


def on_three_levels(names, hosts):
    nodes = [host(name[0], name[1], name[3]) for name in names.split()]
    asks = {"spread-scheduler/spread-over": ",".join(THREE_LEVELS)}
    return plan(World(nodes).deploy("web", hosts, annotations=asks))


def test_of_equal_zones_the_one_whose_racks_are_uneven_too_gives_the_pod():
    hosts = "b0-0 b1-0 " * 3 + "c0-0 c0-0 c0-0 c1-0 c1-0 c2-0" + " a0-0" * 4
    result = on_three_levels("a0-0 b0-0 b1-0 c0-0 c1-0 c2-0", hosts)
    assert [move.pod.node_name for move in result.moves] == ["c0-0"]
    assert result.obstacle is None


def test_a_tie_between_zones_does_not_keep_the_hosts_of_one_uneven():
    hosts = "a0-0 " * 3 + "a1-0 " * 2 + "b0-0 " * 3 + "b0-1 b0-1 b0-2"
    result = on_three_levels("a0-0 a1-0 b0-0 b0-1 b0-2", hosts)
    assert (len(result.moves), result.obstacle) == (1, None)


def test_a_zone_without_room_does_not_keep_the_hosts_of_the_others_uneven():
    world = World(zones({"a": 7, "b": 6}), node("c1", "c", cpu="500m"))
    asks = {"spread-scheduler/spread-over": f"{ZONE},{HOST}"}
    world.deploy("web", "a1 a2 a3 a4 a5 a6 a7" + " b1" * 6, cpu="1", annotations=asks)
    assert sorted(move.target for move in plan(world).moves) == ["b2", "b3", "b4", "b5", "b6"]


def test_a_zone_that_is_too_small_gets_what_it_has_room_for_and_the_rest_stay():
    world = World(zones({"a": 2, "b": 2}), node("c1", "c", cpu="1"))
    result = plan(world.deploy("web", "a1 a2 a1 a2 b1 b2 b1 b2", cpu="1"))
    assert [move.target for move in result.moves] == ["c1"]
    assert result.obstacle == (
        "no room",
        "No node in zone c fits a replacement: 1 Insufficient cpu.",
    )


@pytest.mark.parametrize(
    ("nodes", "spec", "moves"),
    [
        (NODES, {}, 0),
        (NODES, {"topologySpreadConstraints": [o.spread({"app": "web"}, HOST, 9)]}, 3),
        ([node(name) for name in ("a1", "a2", "b1", "b2", "c1", "c2")], {}, 3),
    ],
    ids=["not asked for", "asked for", "the only level"],
)
def test_hosts_are_mended_only_where_that_is_wanted(nodes, spec, moves):
    assert len(plan(World(nodes).deploy("web", "a1 a1 b1 b1 c1 c1", **spec)).moves) == moves


def test_a_later_level_is_not_mended_at_the_cost_of_an_earlier_one():
    asks = {"spread-scheduler/spread-over": f"{ZONE},{HOST}"}
    world = World(zones({"a": 1, "b": 3})).deploy("web", "a1 a1 b1 b2", annotations=asks)
    assert plan(world).moves == []


def volume(mode="ReadWriteOnce", **fields):
    bound = o.claim("data", mode=mode, volumeName="v")
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [bound, o.volume("v", **fields)]


def budget(selector, allowed, name="budget"):
    return o.disruption_budget(name, selector) | {"status": {"disruptionsAllowed": allowed}}


BY_HASH = {"pod-template-hash": "1"}
PREFERS_OLD_ZONES = o.node_affinity(
    preferred=[(1, o.node_term(o.expression(ZONE, "In", "a", "b")))]
)
SCRATCH = [{"name": "scratch", "emptyDir": {}}]
DATA = {"volumes": o.mounts("data")}
AUTOSCALER = "cluster-autoscaler.kubernetes.io/safe-to-evict"
LOGS = [{"name": "logs", "hostPath": {"path": "/var/log"}}]
WITHOUT_HASH = o.match(None, o.expression("pod-template-hash", "DoesNotExist"))


def policy(name, namespace="default", direction="ingress", **peer):
    rule = {"from" if direction == "ingress" else "to": [{"ipBlock": {"cidr": "::/0"}}, peer]}
    return o.manifest("NetworkPolicy", name, namespace, spec={direction: [{}, rule]})


OBSTACLES = [
    ([], {"annotations": {AUTOSCALER: "on-completion"}}, "safe-to-evict: on-completion"),
    (
        [],
        {"volumes": SCRATCH + LOGS, "annotations": {f"{AUTOSCALER}-local-volumes": "scratch"}},
        "local data in the volume logs",
    ),
    ([policy("in", podSelector=o.match(BY_HASH))], {}, "the NetworkPolicy default/in selects"),
    ([policy("out", direction="egress", podSelector=WITHOUT_HASH)], {}, "default/out selects"),
    ([policy("far", "db", podSelector=o.match(BY_HASH), namespaceSelector={})], {}, "db/far"),
    ([budget(None, 5) | {"spec": {"selector": WITHOUT_HASH}}], {}, "default/budget selects its"),
    ([], {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "safe-to"),
    ([], {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, "do-not-disrupt"),
    ([], {"annotations": {"karpenter.sh/do-not-disrupt": "30m"}}, "do-not-disrupt"),
    ([], {"annotations": {"karpenter.sh/do-not-evict": "true"}}, "do-not-evict"),
    ([], {"annotations": {"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""}}, "prefer-no"),
    ([], {"annotations": {REBALANCE: "never"}}, "is never"),
    ([], {"annotations": {REBALANCE: "Surge"}}, "cannot be 'Surge'"),
    ([], {"schedulerName": "default-scheduler"}, "Only the pods of spread-scheduler"),
    ([], {"volumes": SCRATCH}, "local data"),
    ([], {"volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]}, "local data"),
    (volume("ReadWriteMany", zone="a"), DATA, "bound to its place"),
    (volume(zone="a"), DATA | {"kind": "StatefulSet"}, "bound to its place"),
    (volume(), DATA, "cannot mount beside them"),
    ([], {"fields": {"paused": True}}, "is paused"),
    ([], {"kind": "Job"}, "a Job are never moved"),
    ([], {"kind": "StatefulSet"}, "not a Deployment"),
    ([], {"fields": {"strategy": {"type": "Recreate"}}}, "Recreate"),
    ([], {"fields": {"strategy": {"rollingUpdate": {"maxSurge": 0}}}}, "maxSurge: 0"),
    ([o.service("preview", BY_HASH)], {}, "the Service default/preview selects"),
    ([budget(BY_HASH, 5)], {}, "the PodDisruptionBudget default/budget selects"),
    (
        [o.manifest("NetworkPolicy", "one", spec={"podSelector": o.match(BY_HASH)})],
        {},
        "the NetworkPolicy default/one selects",
    ),
    ([budget({"app": "web"}, 0)], {}, "allows no disruption"),
    ([budget(None, 0)], {}, "allows no disruption"),
    ([budget({"app": "web"}, 1), budget(None, 1, "all")], {}, "two budgets"),
    ([], {"affinity": PREFERS_OLD_ZONES}, "decided by NodeAffinity"),
]


@pytest.mark.parametrize(("objects", "spec", "words"), OBSTACLES, ids=[w for *_, w in OBSTACLES])
def test_it_is_left_alone_and_the_reason_is_given(objects, spec, words):
    world = World(NODES, objects)
    if spec.get("kind") == "Job":
        world.driver.apply(o.pods(2, "job", owner=o.job("job"), on="a1"))
    else:
        world.deploy("web", LOPSIDED, **spec)
    result = plan(world)
    assert result.moves == []
    assert words in result.obstacle.message


@pytest.mark.parametrize(
    ("objects", "spec"),
    [
        ([], {"volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]}),
        ([], {"volumes": SCRATCH, "annotations": {REBALANCE: "surge"}}),
        ([], {"annotations": {"karpenter.sh/do-not-disrupt": "false"}}),
        (volume("ReadWriteMany"), DATA),
        (volume(), DATA | {"annotations": EVICT}),
        ([], {"fields": {"strategy": {"type": "Recreate"}}, "annotations": EVICT}),
        ([budget({"app": "web"}, 1)], {}),
        (
            [],
            {
                "volumes": SCRATCH + LOGS,
                "annotations": {f"{AUTOSCALER}-local-volumes": "logs,scratch"},
            },
        ),
        ([policy("elsewhere", "db", podSelector=o.match(BY_HASH))], {}),
        ([policy("another-revision", podSelector=o.match({"pod-template-hash": "2"}))], {}),
    ],
)
def test_these_may_move(objects, spec):
    assert len(plan(World(NODES, objects).deploy("web", LOPSIDED, **spec)).moves) == 2


@pytest.mark.parametrize(("volumes", "moves"), [(SCRATCH, 2), (SCRATCH + LOGS, 0)])
def test_the_setting_empty_dir_frees_no_other_volume(volumes, moves):
    world = World(NODES, rebalance={"emptyDir": True}).deploy("web", LOPSIDED, volumes=volumes)
    assert len(plan(world).moves) == moves


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize(("own", "moves"), [([], 2), (SCRATCH, 0)])
def test_a_volume_that_a_webhook_added_protects_no_pod(kind, own, moves):
    method = "surge" if kind == "Deployment" else "evict"
    world = World(NODES, rebalance={"method": method}).deploy("web", LOPSIDED, kind, volumes=own)
    for pod in world.of("web"):
        pod["spec"]["volumes"] = [*own, {"name": "istio-data", "emptyDir": {}}, *LOGS]
        world.put(pod)
    assert len(plan(world).moves) == moves


@pytest.mark.parametrize(("label", "moves"), [("spread-scheduler", 2), ("other", 0), (None, 0)])
def test_pods_that_their_namespace_gave_us_are_moved_only_while_it_still_would(label, moves):
    labels = {"spread-scheduler/scheduler-name": label} if label else {}
    world = World(NODES, o.namespace("default", labels)).deploy("web", LOPSIDED)
    replica_set = world.get("ReplicaSet", "web-1")
    replica_set["spec"]["template"]["spec"]["schedulerName"] = "default-scheduler"
    world.apply(replica_set)
    assert len(plan(world).moves) == moves


@pytest.mark.parametrize("pools_in_c", ["xy", "x", "y"])
@pytest.mark.parametrize("hosts", ["ax ay ax by bx by", "ay ax ay bx by bx"])
def test_pods_that_a_webhook_has_pinned_to_pools_move_within_their_own(hosts, pools_in_c):
    names = ["ax", "ay", "bx", "by", *(f"c{pool}" for pool in pools_in_c)]
    world = World([node(name, name[0], labels={"pool": name[1]}) for name in names])
    for pod in world.deploy("web", hosts).of("web"):
        pod["spec"]["nodeSelector"] = {"pool": pod["spec"]["nodeName"][1]}
        world.put(pod)
    result = plan(world)
    assert result.after.main_spread.counts == {"a": 2, "b": 2, "c": 2}
    assert all(move.pod.node_name[1] == move.target[1] for move in result.moves)


def test_an_argo_rollout_is_moved_between_its_rollouts():
    def revision(number):
        labels = {"app": "web", "rollouts-pod-template-hash": number}
        built = o.replica_set(f"web-{number}", 6, labels)
        rollout = {"kind": "Rollout", "name": "web", "uid": "rollout", "controller": True}
        built["metadata"]["ownerReferences"] = [rollout]
        return built, labels

    world = World(NODES, rebalance={"method": "evict"}).run_pods("web", LOPSIDED, *revision("1"))
    canary, labels = revision("2")
    world.put(o.pod("canary", labels, owner=canary, on="c1"))
    assert world.run(3 * SETTLE).log == []
    world.delete("canary")
    assert world.run(2 * SETTLE).zones() == {"a": 2, "b": 2, "c": 2}


def test_with_surge_the_replacement_must_fit_beside_the_old_pod():
    """The old pod's own zone is the only one that it keeps the replacement from."""
    apart = o.anti_affinity(o.term({"app": "web"}, "example.com/building"))
    nodes = [node(f"{z}1", z, labels={"example.com/building": b}) for z, b in ("ax", "by")]
    nodes.append(node("a2", "a", labels={"example.com/building": "y"}))
    spec = {"affinity": apart, "annotations": {"spread-scheduler/spread-over": ZONE}}
    assert plan(World(nodes).deploy("web", "a1 a2", **spec)).moves == []
    spec["annotations"] |= EVICT
    [move] = plan(World(nodes).deploy("web", "a1 a2", **spec)).moves
    assert (move.pod.node_name, move.target) == ("a2", "b1")


def test_a_stateful_set_ends_with_its_ordinals_in_order():
    world = World(NODES).deploy(
        "web", "a1 b1 a2 b2 a1 b1 a2 b2 a1", "StatefulSet", annotations=EVICT
    )
    world.run(SETTLE + 100)
    assert world.results() == ["moved"] * 3
    order = [world.pods[f"web-{n}"]["spec"]["nodeName"][0] for n in range(9)]
    assert [sorted(order[start : start + 3]) for start in (0, 3, 6)] == [list("abc")] * 3
    assert world.fewest_ready["web"] == 8


def test_pods_that_the_webhook_left_to_the_default_scheduler_are_not_moved():
    world = World(NODES).deploy("web", "a1 a2 a1 b1 b2 b1")
    for number in range(5):
        pod = world.pods[f"web-{number}"]
        world.delete(f"web-{number}")
        pod["spec"]["schedulerName"] = "default-scheduler"
        world.put(pod)
    assert [move.pod.name for move in plan(world).moves] == ["web-5"]


AVOIDS_ITS_HOST = o.anti_affinity(preferred=[(100, o.term({"app": "web"}))])


def hosts_after(world):
    return sorted(pod.node_name for pod in plan(world).after.pods)


def test_no_pod_is_moved_to_a_node_with_a_soft_taint():
    marked = node("c1", "c", taints=[o.taint("reboot", effect="PreferNoSchedule")])
    world = World([*zones({"a": 2, "b": 1}), marked])
    assert plan(world.deploy("web", "a1 a2 b1", affinity=AVOIDS_ITS_HOST)).moves == []


def test_nor_off_a_preferred_node_that_it_fills():
    spot = [node(name, "a", labels={"spot": "yes"}, pods=1) for name in ("a1", "a2")]
    prefers = o.node_affinity(preferred=[(1, o.node_term(o.expression("spot", "Exists")))])
    result = plan(World([*spot, node("b1", "b")]).deploy("web", "a1 a2", affinity=prefers))
    assert (result.moves, result.obstacle[0]) == ([], "preference")


def test_a_pod_that_overflowed_moves_in_its_place():
    nodes = [node("a1", "a", labels={"spot": "yes"}), node("a2", "a"), node("b1", "b")]
    nodes[0]["status"]["allocatable"]["pods"] = "2"
    prefers = o.node_affinity(preferred=[(1, o.node_term(o.expression("spot", "Exists")))])
    assert hosts_after(World(nodes).deploy("web", "a1 a1 a2", affinity=prefers)) == [
        "a1",
        "a1",
        "b1",
    ]


def test_pods_that_avoid_each_other_get_a_host_each_whatever_it_costs_the_zones():
    world = World(zones({"a": 3, "b": 1})).deploy("web", "a1 a2 b1 b1", affinity=AVOIDS_ITS_HOST)
    assert hosts_after(world) == ["a1", "a2", "a3", "b1"]


@pytest.mark.parametrize("dear", range(3))
def test_a_cheap_pod_is_moved_before_a_dear_one(dear):
    world = World(NODES).deploy("web", LOPSIDED)
    cluster = world.driver.cluster
    for number, pod in enumerate(sorted(cluster.placed.values(), key=lambda pod: pod.node_name)):
        cost = 1000 if number % 3 == dear else 1
        cluster.set_pod(replace(pod, rank=None, foreign_cost=cost))
    assert [move.pod.foreign_cost for move in plan(world).moves] == [1, 1]
