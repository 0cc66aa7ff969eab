"""Shares hold at every size. What is due is worked out here from their definition."""

import random
from collections import Counter
from fractions import Fraction

import pytest
import yaml

from spread_scheduler.model.pod import SHARES
from tests.objects import ZONE, node, zones
from tests.scheduling.rebalancing.test_planning import plan
from tests.scheduling.rebalancing.world import World
from tests.spread.life import ReplicaSetLife
from tests.spread.test_cases import grown
from tests.spread.test_wishes import KINDS, prefers
from tests.spread.trees import CAPACITY

MOSTLY_SPOT = {"on-demand": {"weight": 1, "min": 2}, "spot": {"weight": 3}}
SEEDS = [range(4), pytest.param(range(4, 120), marks=pytest.mark.long)]


def annotated(shares, key=CAPACITY):
    return {"annotations": {SHARES: yaml.safe_dump({key: shares}, sort_keys=False)}}


def due(shares, size):
    """None while the minimums are not all filled, since their order is not defined."""
    counts = {value: share.get("min", 0) for value, share in shares.items()}
    if size < sum(counts.values()):
        return None
    weights = {value: share["weight"] for value, share in shares.items() if share["weight"]}
    while sum(counts.values()) < size:
        counts[min(weights, key=lambda v: (counts[v] + Fraction(1, 2)) / weights[v])] += 1
    return +Counter(counts)


def offering(values, zones="abc", nodes_each=lambda: 1):
    return [
        node(f"{zone}.{value}.{number}", zone, labels={CAPACITY: value}, pods=200)
        for zone in zones
        for value in values
        for number in range(nodes_each())
    ]


def kinds_of(hosts):
    return Counter(host.split(".")[1] for host in hosts)


def zone_skew(hosts, zones="abc", value=""):
    counts = [sum(host.startswith(f"{zone}.{value}") for host in hosts) for zone in zones]
    return max(counts) - min(counts)


def random_life(kind, seed):
    dice = random.Random(seed)
    values = ["on-demand", "spot", "reserved"][: dice.choice([2, 2, 3])]
    shares = {v: {"weight": dice.randint(1, 5), "min": dice.choice([0, 0, 2, 3])} for v in values}
    zones = "abcd"[: dice.choice([2, 3, 3, 4])]
    nodes = offering(values, zones, lambda: dice.randint(1, 3))
    life = kind(nodes, seed, annotated(shares))

    def check(each_value_within=1):
        hosts = life.hosts()
        assert due(shares, len(hosts)) in (None, kinds_of(hosts)), (seed, len(hosts))
        assert zone_skew(hosts, zones) <= 1, (seed, len(hosts))
        for value in values:
            assert zone_skew(hosts, zones, value) <= each_value_within, (seed, len(hosts))

    return life, check, dice


def test_the_example():
    life = ReplicaSetLife(offering(MOSTLY_SPOT), spec=annotated(MOSTLY_SPOT))
    for size, on_demand in [(1, 1), (2, 2), (4, 2), (8, 2), (20, 5), (8, 2), (2, 2)]:
        life.scale(size)
        assert kinds_of(life.hosts())["on-demand"] == on_demand
    assert (zone_skew(life.hosts()), life.writes, life.warnings) == (1, 0, [])


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", KINDS[:2])
def test_every_size_up_to_100_and_down_again(kind, seeds):
    for seed in seeds:
        life, check, _ = random_life(kind, seed)
        for size in [*range(1, 101), *range(99, 0, -1)]:
            life.scale(size)
            check()
        assert life.warnings == []


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_through_jumps_rollouts_and_lost_pods(kind, seeds):
    for seed in seeds:
        life, check, dice = random_life(kind, seed)
        has_lost = False
        for step in ["scale", *dice.choices(["scale", "scale", "roll out", "lose"], k=6)]:
            if step == "scale":
                life.scale(dice.randint(1, 24))
            elif step == "roll out":
                life.roll_out()
            else:
                life.lose(dice.sample(sorted(life.pods), dice.randint(1, len(life.pods))))
            # A ReplicaSet's lost pods go to the emptiest zones, whichever values those have lost.
            has_lost = has_lost or step == "lose"
            check(each_value_within=2 if has_lost and kind is ReplicaSetLife else 1)


def without_spot(size):
    return grown(size, offering(["on-demand"]), annotated(MOSTLY_SPOT))


def test_a_value_that_has_no_node_overflows_at_once_and_that_is_said():
    life = without_spot(3)
    assert kinds_of(life.hosts()) == {"on-demand": 3}
    [(reason, note)] = life.warnings
    assert reason == "UnevenSpread"
    assert f"now has 3 replicas, while {CAPACITY} spot has 0 and no node." in note


def test_a_scale_down_removes_the_overflow_first():
    life = without_spot(8)
    life.add_nodes(*offering(["spot"]))
    life.scale(16)
    assert kinds_of(life.hosts()) == {"on-demand": 8, "spot": 8}
    life.scale(11)
    assert (kinds_of(life.hosts()), zone_skew(life.hosts())) == ({"on-demand": 3, "spot": 8}, 1)


def test_the_fewest_moves_bring_the_pods_back():
    hosts = " ".join(f"{zone}.on-demand.0" for zone in ("abc" * 7)[:20])
    result = plan(World(offering(MOSTLY_SPOT)).deploy("web", hosts, **annotated(MOSTLY_SPOT)))
    after = [pod.node_name for pod in result.after.pods]
    assert (len(result.moves), kinds_of(after)) == (15, {"on-demand": 5, "spot": 15})
    assert [zone_skew(after, value=value) for value in ("", "on-demand", "spot")] == [1, 1, 0]


def test_a_zone_whose_only_room_is_of_the_wrong_value_has_none_for_a_move():
    nodes = offering(["on-demand"], "a") + offering(["spot"], "b")
    hosts = "a.on-demand.0 " * 2 + "b.spot.0 " * 6
    result = plan(World(nodes).deploy("web", hosts, **annotated(MOSTLY_SPOT)))
    assert (result.moves, result.obstacle.cause) == ([], "no room")


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ({"spot": 1}, {"spot": 12}),
        ({"spot": "75%", "*": "25%"}, {"spot": 9, "other": 3}),
        ({"spot": 1, "on-demand": {"min": 2}}, {"spot": 10, "on-demand": 2}),
    ],
)
def test_unlisted_values_get_what_the_star_has_and_otherwise_nothing(shares, expected):
    kinds = kinds_of(grown(12, offering(["spot", "on-demand", "other"]), annotated(shares)).hosts())
    if "*" in shares:
        kinds["other"] += kinds.pop("on-demand", 0)
    assert kinds == expected


@pytest.mark.parametrize("kind", KINDS)
def test_zones_can_have_shares(kind):
    region = {"topology.kubernetes.io/region": "east"}
    nodes = [node(f"{zone}{number}", zone, labels=region) for zone in "abc" for number in (1, 2)]
    life = grown(16, nodes, annotated({"a": 2, "b": 1, "c": 1}, ZONE), kind)
    life.scale(8)
    assert Counter(life.hosts()) == {"a1": 2, "a2": 2, "b1": 1, "b2": 1, "c1": 1, "c2": 1}


@pytest.mark.parametrize(
    ("spec", "on_demand"),
    [
        ({}, 2),
        (annotated({"on-demand": 1, "spot": 1}), 4),
        ({"affinity": prefers(CAPACITY, "on-demand")}, 8),
        (annotated(MOSTLY_SPOT) | {"affinity": prefers(CAPACITY, "on-demand")}, 2),
        ({"nodeSelector": {CAPACITY: "spot"}}, 0),
    ],
)
def test_the_settings_shares_give_way_to_the_pods_own_wishes(spec, on_demand):
    life = grown(8, offering(MOSTLY_SPOT), spec, shares={CAPACITY: MOSTLY_SPOT})
    assert kinds_of(life.hosts())["on-demand"] == on_demand
    assert bool(life.warnings) == (on_demand == 8)


def test_a_key_that_no_node_has_is_reported_and_skipped():
    life = grown(3, zones({"a": 2, "b": 1, "c": 1}), annotated(MOSTLY_SPOT))
    assert life.hosts() == ["a1", "b1", "c1"]
    assert {note for _, note in life.warnings} == {
        f"No node has the label {CAPACITY}, which {SHARES} names. The other levels apply."
    }


def test_a_wrong_annotation_is_named_and_the_pod_is_spread_as_if_it_had_none():
    life = grown(3, offering(MOSTLY_SPOT), annotated({"spot": "most"}))
    assert zone_skew(life.hosts()) == 0
    assert life.warnings[0].reason == "InvalidAnnotation"
    assert "the weight of spot cannot be 'most'" in life.warnings[0].note
