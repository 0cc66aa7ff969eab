"""The repair of a ReplicaSet's removal order."""

import random
from itertools import permutations

import pytest

from spread_scheduler.cache.ranks import FIRST_RANK
from spread_scheduler.scheduling.rank_repairs import Rerank
from tests.objects import ZONE, node, zones
from tests.spread.life import COST, RANK, ReplicaSetLife
from tests.spread.trees import RACK, THREE_LEVELS, host, skews


def running(nodes, ranks, **settings):
    """`ranks` has each pod's node and its rank, or else its annotations."""
    life = ReplicaSetLife(nodes, **settings)
    for name, rank in ranks:
        annotations = (
            {RANK: str(FIRST_RANK + rank), COST: str(-FIRST_RANK - rank)}
            if isinstance(rank, int)
            else rank
        )
        life.put(life.new_pod(on=name, annotations=annotations))
    return life


def ranks_of(life):
    found = (each["metadata"].get("annotations", {}) for each in life.pods.values())
    return [annotations.get(RANK) for annotations in found]


def takes_turns(hosts_in_order):
    """At every size, a domain is two behind another only once it has no pod left to add."""
    for size in range(1, len(hosts_in_order)):
        prefix, added = hosts_in_order[:size], hosts_in_order[size]
        for length in (2, 4):  # of the names of a rack and of a host
            parent = added[: length // 2]
            others = {h[:length] for h in hosts_in_order[size:] if h.startswith(parent)}
            count = {d: sum(h.startswith(d) for h in prefix) for d in others}
            if count[added[:length]] > min(count.values()):
                return False
    return True


@pytest.mark.parametrize("seed", range(60))
def test_the_fewest_pods_get_a_new_rank(seed):
    dice = random.Random(seed)
    nodes = [host("a", rack, number) for rack in range(2) for number in range(dice.randint(1, 3))]
    hosts = [dice.choice(nodes)["metadata"]["name"] for _ in range(dice.randint(2, 6))]
    ranks = dice.sample(range(len(hosts)), len(hosts))
    life = running(nodes, zip(hosts, ranks, strict=True), spreadOver=THREE_LEVELS)

    life.run(60)

    in_order = [name for _, name in sorted(zip(map(int, ranks_of(life)), hosts, strict=True))]
    assert takes_turns(in_order)
    fewest = min(
        sum(ranks[pod] != rank for rank, pod in enumerate(order))
        for order in permutations(range(len(hosts)))
        if takes_turns([hosts[pod] for pod in order])
    )
    assert life.writes == fewest


def test_pods_that_keep_coming_put_it_off_for_two_seconds_at_most():
    life = running(zones({"a": 2}), [("a1", 0), ("a1", 1), ("a2", 2)])
    for rank in range(FIRST_RANK + 3, FIRST_RANK + 22):
        life.run(0.1)
        life.put(life.new_pod(on="a1", annotations={RANK: str(rank), COST: str(-rank)}))
    assert life.writes == 0
    life.run(0.11)
    assert life.writes == 2


def test_a_right_order_gets_no_write_even_with_gaps():
    life = running(zones({"a": 2, "b": 1}), [("a1", 0), ("a2", 3), ("a1", 7), ("b1", 1), ("b1", 3)])
    life.run(600)
    assert life.writes == 0


@pytest.mark.parametrize("theirs", [{COST: "77"}, {RANK: "1", COST: "77"}, {RANK: "1"}])
def test_a_cost_that_somebody_else_wrote_or_removed_is_left_alone(theirs):
    life = running(zones({"a": 2}), [("a1", 0), ("a1", theirs), ("a1", 1), ("a2", 2)])
    life.run(60)
    assert list(life.pods.values())[1]["metadata"]["annotations"] == theirs
    assert life.writes == 2


def test_pods_without_a_rank_get_one_unless_that_is_off_or_they_are_not_ours():
    unranked = [("a1", None), ("b1", None), ("a1", None)]
    nodes = zones({"a": 1, "b": 1})
    lives = [
        running(nodes, unranked),
        running(nodes, unranked, evenScaleDown=False),
        running(nodes, unranked, spec={"schedulerName": "default-scheduler"}),
    ]
    for life in lives:
        life.run()
    assert [ranks_of(life) for life in lives] == [["11", "11", "12"], [None] * 3, [None] * 3]


def test_a_late_zone_label_is_followed():
    life = ReplicaSetLife([node(name) for name in ("a1", "a2", "a3", "b1")])
    life.scale(8)
    life.add_nodes(*zones({"a": 3, "b": 1}))
    life.run()
    life.scale(4)
    assert skews(life.nodes, life.hosts(), [ZONE]) == [0]


@pytest.mark.parametrize(("racks", "rack_skew"), [(2, 1), (30, 3)])
def test_a_large_replica_set_is_repaired_where_a_level_cuts_across_the_zones(racks, rack_skew):
    """With 30 racks there are too many combinations to search, and each zone's racks are even."""
    nodes = [node(f"{z}{r}", z, labels={RACK: str(r)}) for z in "abc" for r in range(racks)]
    hosts = [each["metadata"]["name"] for each in nodes] * (120 // racks)
    life = running(nodes, zip(sorted(hosts), range(360), strict=True), spreadOver=THREE_LEVELS)
    life.run()
    writes = life.writes
    life.run(600)
    assert life.writes == writes
    for size in (200, 61, 4):
        life.scale(size)
        over_zones, over_racks = skews(nodes, life.hosts(), [ZONE, RACK])
        assert over_zones <= 1
        assert over_racks <= rack_skew


def test_writes_that_never_take_effect_are_tried_ever_more_rarely():
    life, times = running(zones({"a": 2}), [("a1", 0), ("a1", 1), ("a2", 2)]), []
    for action in life.driver.actions(3600):
        assert isinstance(action, Rerank)
        times.append(life.driver.now)
        life.driver.scheduler.reconciler.rank_repairs.ended(action)
    assert 10 < len(times) < 25
