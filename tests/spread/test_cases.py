"""Small situations in which spreading off the zone axis is easy to get wrong."""

from collections import Counter
from functools import partial

import pytest

from spread_scheduler.model.pod import SPREAD_OVER
from tests import objects as o
from tests.objects import HOST, ZONE, node, pod, pods, zones
from tests.situations import cluster_of, decide, notices, place
from tests.spread.life import ReplicaSetLife, StatefulSetLife
from tests.spread.trees import CAPACITY, RACK, THREE_LEVELS, host, skews

WEB = {"app": "web"}
PREFERS_SPOT = o.node_affinity(preferred=[(1, o.node_term(o.expression(CAPACITY, "In", "spot")))])
AVOIDS_ITS_HOST = o.anti_affinity(preferred=[(100, o.term(WEB))])
ONE_SPOT_NODE = [node("a-spot", "a", labels={CAPACITY: "spot"}), *zones({"a": 2, "b": 2, "c": 2})]


def soft(key):
    return {"topologySpreadConstraints": [o.spread(WEB, key, when="ScheduleAnyway")]}


def counts(life, key):
    labels = {each["metadata"]["name"]: each["metadata"]["labels"] for each in life.nodes}
    return sorted(Counter(labels[name].get(key) for name in life.hosts()).values())


def grown(size, nodes, spec=None, kind=ReplicaSetLife, **settings):
    life = kind(nodes, spec=spec, **settings)
    life.scale(size)
    return life


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        ({"affinity": PREFERS_SPOT | AVOIDS_ITS_HOST}, {}),
        ({"affinity": PREFERS_SPOT} | soft(HOST), {}),
        ({"affinity": PREFERS_SPOT, "annotations": {SPREAD_OVER: f"{ZONE}, {HOST}"}}, {}),
        ({"affinity": PREFERS_SPOT}, {"spreadFirst": True}),
    ],
)
def test_a_pod_that_asks_for_spreading_gets_it_before_its_preferences(spec, settings):
    life = grown(6, ONE_SPOT_NODE, spec, **settings)
    assert (counts(life, ZONE), counts(life, HOST)) == ([2, 2, 2], [1] * 6)
    assert "a-spot" in life.hosts()
    assert not life.warnings


@pytest.mark.parametrize("kind", [ReplicaSetLife, StatefulSetLife])
@pytest.mark.parametrize(
    "racks",
    [
        # A spot pod in c0 would leave the next on-demand pod no rack that is behind.
        {"a0": "sos", "b0": "ss", "b1": "s", "c0": "sso", "c1": "sss", "c2": "sso"},
        # The eighth pod must be on demand, which in zone c would leave c2 two behind.
        {"a0": "s", "a1": "s", "a2": "os", "b0": "so", "b1": "s", "c0": "o", "c1": "s", "c2": "s"},
    ],
)
def test_racks_stay_even_below_a_level_that_cuts_across_them(kind, racks):
    nodes = [
        host(*rack, number, **{CAPACITY: "spot" if letter == "s" else "on-demand"})
        for rack, letters in racks.items()
        for number, letter in enumerate(letters)
    ]
    levels = [ZONE, CAPACITY, RACK]
    life = grown(9, nodes, kind=kind, spreadOver=levels)
    assert max(skews(nodes, life.hosts(), levels)) <= 1


def test_a_pod_with_only_a_preference_gets_it_and_is_told_what_it_costs():
    life = grown(3, ONE_SPOT_NODE, {"affinity": PREFERS_SPOT})
    assert life.hosts() == ["a-spot", "b1", "a-spot"]
    [(reason, note)] = life.warnings
    assert reason == "UnevenSpread"
    assert note.startswith(
        "Zone a now has 2 replicas, while zone c has 0. "
        "The cause is the pod's preferred node affinity."
    )


def test_a_constraint_over_the_pods_of_several_owners_comes_before_preferences_too():
    cluster = cluster_of(ONE_SPOT_NODE)
    jobs = [pod(n, WEB, owner=o.job(n), affinity=PREFERS_SPOT, **soft(ZONE)) for n in "xyz"]
    assert [place(each, cluster) for each in jobs] == ["a-spot", "b1", "c1"]


def test_a_scale_down_after_new_nodes_keeps_the_pods_that_are_alone():
    life = grown(9, zones({"a": 1, "b": 1, "c": 1}))
    life.add_nodes(*zones({"a": 4, "b": 4, "c": 4}))
    life.scale(18)
    life.scale(9)
    assert counts(life, HOST) == [1] * 9


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        (soft(RACK), {}),
        ({}, {"serviceAntiAffinityLabel": RACK}),
        ({}, {"spreadOver": [RACK]}),
        ({"annotations": {SPREAD_OVER: RACK}}, {}),
    ],
)
def test_a_cluster_without_zones_is_even_over_its_racks(spec, settings):
    sizes = {"r1": 8, "r2": 2, "r3": 2}
    nodes = [node(f"{r}-{n}", labels={RACK: r}) for r, size in sizes.items() for n in range(size)]
    life = grown(12, nodes, spec, **settings)
    assert counts(life, RACK) == [4, 4, 4]
    life.scale(6)
    assert (counts(life, RACK), life.writes) == ([2, 2, 2], 0)


@pytest.mark.parametrize("kind", [ReplicaSetLife, StatefulSetLife])
def test_spot_and_on_demand_are_even_across_the_zones(kind):
    kinds = ["spot", "spot", "spot", "on-demand"]
    nodes = [node(f"{z}{n}", z, labels={CAPACITY: k}) for z in "abc" for n, k in enumerate(kinds)]
    life = grown(12, nodes, soft(CAPACITY), kind)
    assert (counts(life, ZONE), counts(life, CAPACITY)) == ([4, 4, 4], [6, 6])
    life.scale(4)
    assert (counts(life, ZONE), counts(life, CAPACITY)) == ([1, 1, 2], [2, 2])


def test_the_only_zone_that_has_on_demand_nodes_gets_the_on_demand_pod():
    offers = [("a", "spot"), ("a", "on-demand"), ("b", "spot")]
    nodes = [node(f"{z}{n}", z, labels={CAPACITY: k}) for n, (z, k) in enumerate(offers)]
    assert sorted(grown(2, nodes, soft(CAPACITY)).hosts()) == ["a1", "b2"]


@pytest.mark.parametrize("kind", [ReplicaSetLife, StatefulSetLife])
def test_racks_whose_names_repeat_are_mixed_in_each_zone(kind):
    places = [(zone, rack, number) for zone in "ab" for rack in "01" for number in range(3)]
    nodes = [node(f"{z}{r}-{n}", z, labels={RACK: r}) for z, r, n in places]
    life = grown(4, nodes, soft(RACK), kind)
    assert sorted(name[:2] for name in life.hosts()) == ["a0", "a1", "b0", "b1"]


def test_nodes_that_a_hard_constraint_refuses_for_lack_of_its_key_are_not_short():
    hard = {"topologySpreadConstraints": [o.spread(WEB, ZONE)]}
    life = grown(6, [*zones({"a": 2, "b": 2}), node("no-zone")], hard)
    assert (counts(life, ZONE), life.warnings) == ([3, 3], [])


@pytest.mark.parametrize("kind", [ReplicaSetLife, partial(StatefulSetLife, parallel=True)])
@pytest.mark.parametrize("key", [ZONE, RACK])
def test_a_stray_node_without_the_key_of_a_soft_constraint_is_a_last_resort(kind, key):
    life = grown(6, [host(z, r, 0) for z in "ab" for r in range(2)] + [node("x")], soft(key), kind)
    life.roll_out()
    assert (counts(life, ZONE), life.warnings) == ([3, 3], [])
    life.scale(4)
    assert sorted(life.hosts()) == ["a0-0", "a1-0", "b0-0", "b1-0"]
    life.add_nodes(*(each | {"spec": {"unschedulable": True}} for each in life.nodes[:4]))
    life.scale(5)
    assert "x" in life.hosts()


def test_a_zone_without_the_key_of_a_soft_constraint_is_a_last_resort_and_that_is_said():
    life = grown(2, [host("a", 0, 0), host("a", 1, 0), node("b1", "b")], soft(RACK))
    assert life.hosts() == ["a0-0", "a1-0"]
    assert life.warnings[0].note.endswith(f"The cause is the pod's spread constraint by {RACK}.")


def test_a_rollout_keeps_a_stateful_sets_order_where_zones_offer_different_kinds():
    offers = {"a": "spot", "b": "on-demand", "c": "spot"}, {"a": "on-demand"}
    nodes = [node(f"{z}-{k}", z, labels={CAPACITY: k}) for e in offers for z, k in e.items()]
    for size in range(4, 11):
        life = grown(size, nodes, soft(CAPACITY), StatefulSetLife)
        life.roll_out()
        for smaller in range(size, 1, -1):
            life.scale(smaller)
            assert max(skews(nodes, life.hosts(), [ZONE, CAPACITY])) <= 1, (size, smaller)


def test_earlier_levels_win():
    life = grown(4, zones({"a": 1, "b": 3}))
    assert (counts(life, ZONE), counts(life, HOST)) == ([2, 2], [1, 1, 2])


def test_a_primary_that_was_relabelled_still_counts():
    database = o.stateful_set("db")
    roles = o.service("rw", {"role": "primary"}), o.service("ro", {"role": "replica"})
    primary = pod("db-0", {"app": "db", "role": "primary"}, owner=database, on="a1")
    cluster = cluster_of(zones({"a": 1, "b": 1, "c": 1}), roles, database, primary)
    replicas = [pod(f"db-{n}", {"app": "db", "role": "replica"}, owner=database) for n in (1, 2)]
    assert [place(each, cluster) for each in replicas] == ["b1", "c1"]


def test_a_node_that_the_autoscaler_finds_unneeded_costs_no_zone_and_is_spared_otherwise():
    unneeded = [o.taint("DeletionCandidateOfClusterAutoscaler", "1", "PreferNoSchedule")]
    marked = node("b2", "b", taints=unneeded), node("c1", "c", taints=unneeded)
    life = grown(9, [*zones({"a": 1, "b": 1}), *marked])
    assert Counter(life.hosts()) == {"a1": 3, "b1": 3, "c1": 3}


@pytest.mark.parametrize(
    ("taint", "short"), [("karpenter.sh/controller", False), ("karpenter.sh/disrupted", True)]
)
def test_only_a_passing_taint_leaves_a_zone_short(taint, short):
    life = grown(2, [node("a1", "a"), node("a2", "a"), node("b1", "b", taints=[o.taint(taint)])])
    assert bool(life.warnings) == short


def test_a_full_rack_is_named_and_a_full_host_only_to_a_pod_that_asks():
    nodes = [host("a", 0, 0), host("a", 0, 1), host("a", 1, 0) | {"spec": {"unschedulable": True}}]
    [(_, note)] = grown(2, nodes, spreadOver=THREE_LEVELS).warnings
    assert note == (
        f"{RACK} a0 now has 2 replicas, while {RACK} a1 has 0 and no node that fits: "
        "1 node(s) were unschedulable."
    )
    nodes = [*zones({"a": 1, "b": 2}), node("a2", "a", unschedulable=True)]
    assert not grown(4, nodes).warnings
    [(_, note)] = grown(4, nodes, soft(HOST)).warnings
    assert note.startswith("Node a1 now has 2 replicas, while node a2 has 0 and no node")


def test_a_nominated_node_that_breaks_a_term_is_taken_where_that_priority_is_off():
    avoids = o.anti_affinity(o.term({"app": "db"}), o.term({"app": "cache"}))
    waiting = pod("p", affinity=avoids, status={"nominatedNodeName": "a2"})
    cluster = cluster_of(zones({"a": 2}), pod("db", {"app": "db"}, on="a2"), waiting)
    assert decide(waiting, cluster).node == "a1"
    assert decide(waiting, cluster, weights={"AntiAffinityTerms": 0}).node == "a2"


def track(name, count):
    return pods(count, name, WEB | {"track": name}, owner=o.replica_set(name))


def test_stable_and_canary_are_each_even_and_the_service_breaks_their_ties():
    cluster = cluster_of(zones({"a": 2, "b": 2, "c": 2}), o.service("web"))
    stable = [place(each, cluster) for each in track("stable", 4)]
    canary = [place(each, cluster) for each in track("canary", 2)]
    assert len({name[0] for name in canary}) == 2
    assert sorted(Counter(name[0] for name in stable).values()) == [1, 1, 2]
    assert len(set(stable + canary)) == 6


@pytest.mark.parametrize(
    ("settings", "nodes_used"),
    [({"packing": True, "spreadOver": [ZONE]}, 3), ({"packing": True}, 6), ({}, 12)],
)
def test_packing_fills_the_fullest_node_that_is_as_good_on_every_level(settings, nodes_used):
    cluster = cluster_of(zones({"a": 4, "b": 4, "c": 4}), [o.service(name) for name in "wxyz"])
    used = set()
    for name in "wxyz":
        replicas = pods(6, name, {"app": name}, owner=o.replica_set(name), cpu="1")
        hosts = [place(each, cluster, **settings) for each in replicas]
        assert Counter(each[0] for each in hosts) == {"a": 2, "b": 2, "c": 2}
        used.update(hosts)
    assert len(used) == nodes_used


@pytest.mark.parametrize(
    "value", ["", " , ", "rack;zone", "a b", ",".join("abcdefghi"), "x" * 9999]
)
def test_a_bad_annotation_gets_a_warning_and_the_settings_levels(value):
    life = grown(2, zones({"a": 2, "b": 1}), {"annotations": {SPREAD_OVER: value}})
    assert counts(life, ZONE) == [1, 1]
    assert {reason for reason, _ in life.warnings} == {"InvalidAnnotation"}
    assert len(life.warnings[0].note) < 300


def test_a_key_that_no_node_has_is_said_so_and_blocks_nothing():
    annotations = {SPREAD_OVER: f"example.com/row,{ZONE}"}
    assert counts(grown(2, zones({"a": 2, "b": 1}), {"annotations": annotations}), ZONE) == [1, 1]
    told = notices(pod("p", annotations=annotations), cluster_of(node("a1", "a")))
    assert told["UnknownLevel"].startswith("No node has the label example.com/row,")


def test_nodes_without_a_label_form_one_more_domain_in_their_zone():
    nodes = [host("a", 0, 0), host("a", 0, 1), node("a9", "a"), node("b9", "b"), host("b", 0, 0)]
    life = grown(8, nodes, spreadOver=THREE_LEVELS)
    assert Counter(life.hosts()) == {"a0-0": 1, "a0-1": 1, "a9": 2, "b9": 2, "b0-0": 2}
