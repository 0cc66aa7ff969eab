"""A pod gets what its own spec asks for, before the levels that the settings add."""

from collections import Counter
from functools import partial

import pytest

from spread_scheduler.model.pod import GROUP_BY, SPREAD_OVER
from tests import objects as o
from tests.objects import HOST, ZONE, node, pod, pods, zones
from tests.situations import cluster_of, explained, notices, place
from tests.spread.life import ReplicaSetLife, StatefulSetLife
from tests.spread.test_cases import AVOIDS_ITS_HOST, ONE_SPOT_NODE, WEB, counts, grown, soft
from tests.spread.trees import CAPACITY

KINDS = [ReplicaSetLife, StatefulSetLife, partial(StatefulSetLife, parallel=True)]
REBOOT = [o.taint("reboot", effect="PreferNoSchedule")]


def prefers(key, value, weight=100):
    return o.node_affinity(preferred=[(weight, o.node_term(o.expression(key, "In", value)))])


def both_kinds():
    kinds = "spot", "on-demand"
    return [node(f"{z}-{kind}", z, labels={CAPACITY: kind}) for z in "abc" for kind in kinds]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "spreading",
    [
        soft(ZONE),
        {"topologySpreadConstraints": [o.spread(WEB)]},
        {"annotations": {SPREAD_OVER: ZONE}},
    ],
)
def test_a_zone_constraint_and_a_preference_for_spot_nodes_give_even_zones_on_spot(kind, spreading):
    life = grown(12, both_kinds(), {"affinity": prefers(CAPACITY, "spot")} | spreading, kind)
    assert Counter(life.hosts()) == {"a-spot": 4, "b-spot": 4, "c-spot": 4}
    life.roll_out()
    assert Counter(life.hosts()) == {"a-spot": 4, "b-spot": 4, "c-spot": 4}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spec", [{"affinity": AVOIDS_ITS_HOST}, soft(HOST)])
def test_replicas_that_avoid_each_other_share_no_host_while_one_is_free(kind, spec):
    life = grown(9, zones({"a": 4, "b": 4, "c": 1}), spec, kind)
    assert counts(life, HOST) == [1] * 9
    life.roll_out()
    assert counts(life, HOST) == [1] * 9


def test_what_a_wish_costs_the_zones_is_named_and_a_scale_down_wins_it_back():
    life = grown(9, zones({"a": 4, "b": 4, "c": 1}), {"affinity": AVOIDS_ITS_HOST})
    assert life.warnings[-1].note == (
        "Zone b now has 4 replicas, while zone c has 1. "
        "The cause is the pod's preferred anti-affinity by host."
    )
    life.scale(3)
    assert (counts(life, ZONE), life.writes) == ([1, 1, 1], 0)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", KINDS)
def test_a_wish_that_leaves_room_costs_no_evenness(kind, seed):
    life = kind(zones({"a": 4, "b": 5, "c": 4}), seed, {"affinity": AVOIDS_ITS_HOST})
    life.scale(12)
    life.roll_out()
    for size in range(12, 2, -1):
        life.scale(size)
        assert counts(life, ZONE)[-1] - counts(life, ZONE)[0] <= 1, size
    assert life.warnings == []


def test_soft_taints_outrank_the_zones_also_for_a_pod_that_avoids_its_siblings():
    marked = [node(name, name[0], taints=REBOOT) for name in ("b2", "c1", "c2")]
    life = grown(3, [*zones({"a": 2, "b": 1}), *marked], {"affinity": AVOIDS_ITS_HOST})
    assert sorted(life.hosts()) == ["a1", "a2", "b1"]
    assert "The cause is a PreferNoSchedule taint" in life.warnings[0].note


@pytest.mark.parametrize("order", ["aabbcc", "abcabc", "abccba", "abacbc"])
def test_each_shard_of_one_owner_avoids_itself(order):
    cluster, owner = cluster_of(zones({"a": 1, "b": 1, "c": 1})), o.job("store")
    placed = set()
    for number, shard in enumerate(order):
        apart = o.anti_affinity(preferred=[(100, o.term({"shard": shard}))])
        member = pod(f"p{number}", {"shard": shard}, owner=owner, affinity=apart)
        placed.add((shard, place(member, cluster)))
    assert len(placed) == 6


def test_a_constraint_counts_the_pods_of_another_deployment():
    def revision(name, size, **fields):
        labels = WEB | {"pod-template-hash": "1"}
        return pods(size, name, labels, owner=o.replica_set(f"{name}-1"), **soft(ZONE), **fields)

    cluster = cluster_of(zones({"a": 1, "b": 1}), revision("stable", 2, on="a1"))
    assert [place(each, cluster) for each in revision("canary", 2)] == ["b1", "b1"]


@pytest.mark.parametrize("when", ["ScheduleAnyway", "DoNotSchedule"])
def test_a_preference_may_use_the_skew_that_a_constraint_allows(when):
    spec = {"topologySpreadConstraints": [o.spread(WEB, ZONE, 3, when)]}
    life = grown(12, zones({"a": 3, "b": 3, "c": 3}), spec | {"affinity": prefers(ZONE, "a")})
    assert counts(life, ZONE) == [3, 3, 6]
    life.scale(6)
    assert counts(life, ZONE) == [1, 1, 4]


def test_keys_with_fewer_domains_come_first():
    both = [o.spread(WEB, key, when="ScheduleAnyway") for key in (HOST, ZONE)]
    life = grown(6, zones({"a": 4, "b": 4, "c": 1}), {"topologySpreadConstraints": both})
    assert counts(life, ZONE) == [2, 2, 2]


@pytest.mark.parametrize("kind", KINDS)
def test_a_preference_never_leaves_all_replicas_on_one_node(kind):
    life = grown(6, ONE_SPOT_NODE, {"affinity": prefers(CAPACITY, "spot", 1)}, kind)
    assert counts(life, HOST) == [1, 5]


def test_nor_does_a_scale_down():
    life = grown(6, ONE_SPOT_NODE, {"affinity": prefers(CAPACITY, "spot", 1)})
    life.scale(2)
    assert (counts(life, HOST), life.writes) == ([1, 1], 0)


@pytest.mark.parametrize(
    ("taints", "affinity"),
    [(REBOOT, {}), ([], o.pod_affinity(preferred=[(100, o.term(WEB))]))],
)
def test_unless_the_others_are_tainted_or_the_replicas_ask_to_be_together(taints, affinity):
    nodes = [node("a1", "a"), node("b1", "b", taints=taints)]
    assert grown(3, nodes, {"affinity": prefers(ZONE, "a") | affinity}).hosts() == ["a1"] * 3


def test_explain_names_the_wish():
    running = pods(2, "web", WEB, owner=o.replica_set("web"), on="b1")
    cluster = cluster_of(zones({"a": 1, "b": 2}), running, pod("other", WEB, on="a1"))
    told = explained(pod("p", WEB, owner=o.replica_set("web"), affinity=AVOIDS_ITS_HOST), cluster)
    assert (told.chosen, told.decided_by) == ("b2", ["SelfAntiAffinity(host)"])
    assert told.warnings[0].note.endswith("preferred anti-affinity by host.")


def test_another_projects_stateful_set_may_give_up_ordinals():
    owner = o.stateful_set("db") | {"apiVersion": "apps.example.com/v1"}
    cluster = cluster_of(zones({"a": 1, "b": 1, "c": 1}))
    members = [pod(f"db-{ordinal}", owner=owner) for ordinal in range(6)]
    hosts = {ordinal: place(members[ordinal], cluster) for ordinal in range(3)}
    for old, new in [(1, 3), (3, 4), (4, 5)]:
        cluster.delete(members[old])
        del hosts[old]
        hosts[new] = place(members[new], cluster)
        assert sorted(hosts.values()) == ["a1", "b1", "c1"]


def member(name, group_by="cluster", **fields):
    annotations = {GROUP_BY: group_by}
    return pod(name, {"cluster": "db"}, owner=o.job(name), annotations=annotations, **fields)


def test_an_annotation_groups_the_pods_of_several_owners():
    cluster = cluster_of(zones({"a": 4, "b": 1, "c": 1}))
    assert sorted(place(member(name), cluster) for name in "xyz") == ["a1", "b1", "c1"]


@pytest.mark.parametrize(("value", "words"), [("a b", "cannot have 'a b'"), ("x", "the label x,")])
def test_a_wrong_group_is_named_and_ignored(value, words):
    told = notices(member("p", value), cluster_of(zones({"a": 1})))
    assert words in told["InvalidAnnotation"]


@pytest.mark.parametrize(
    "tie",
    [
        {"annotations": {GROUP_BY: "app"}},
        {"affinity": o.anti_affinity(o.term(WEB))},
        {"affinity": o.anti_affinity(preferred=[(100, o.term(WEB, ZONE))])},
    ],
)
def test_a_member_that_is_away_counts_where_its_volumes_are(tie):
    def instance(name, zone=None, **fields):
        claims = [o.claim(f"{name}-{use}", "late") for use in ("data", "wal")]
        names = [each["metadata"]["name"] for each in claims]
        for each, claim_name in zip(claims, names, strict=True):
            each["metadata"]["labels"] = WEB
            each["spec"] |= {"volumeName": claim_name} if zone else {}
        volumes = [o.volume(each, "late", zone=zone) for each in names if zone]
        cluster.apply(claims, volumes)
        return pod(name, WEB, owner=o.job(name), volumes=o.mounts(*names), **tie, **fields)

    cluster = cluster_of(zones({"a": 2, "b": 2, "c": 2}), o.storage_class("late"))
    cluster.apply(instance("here", "a", on="a1"))
    instance("away", "b")
    assert place(instance("new"), cluster) == "c1"
