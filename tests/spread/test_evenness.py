"""A level's targets, and the verdicts that follow from them."""

from itertools import product

import pytest

from spread_scheduler.model.shares import parse_shares
from spread_scheduler.spread.evenness import Eligible, LevelSpread
from spread_scheduler.spread.levels import levels_of
from tests.objects import HOST, ZONE, zones
from tests.situations import cluster_of

NODES = cluster_of(zones({"a": 2, "b": 1, "c": 1})).nodes


def spread_of(hosts, keys=(ZONE,)):
    level = levels_of(keys, NODES)[-1]
    return LevelSpread(level, Eligible.of(level, NODES.present), map(NODES.row_of.get, hosts))


def over_zones(a, b, c, /, **weights):
    keys = parse_shares({ZONE: dict.fromkeys("abc", 1) | weights}) if weights else (ZONE,)
    return spread_of(["a1"] * a + ["b1"] * b + ["c1"] * c, keys)


def named(spread, by_domain):
    return {spread.level.name(domain): count for domain, count in by_domain.items()}


def test_with_equal_weights_even_means_a_difference_of_at_most_one():
    for counts in product(range(5), repeat=3):
        spread = over_zones(*counts)
        assert spread.skew == max(counts) - min(counts)
        assert spread.is_even == (spread.skew <= 1) == (spread.wanted == spread.held)


def test_the_targets_are_those_that_the_fewest_moves_reach():
    spread = over_zones(0, 5, 2)
    assert named(spread, spread.wanted) == {"a": 2, "b": 3, "c": 2}
    assert named(spread, spread.excess) == {"b": 2}


def test_a_domains_target_is_its_share_of_its_parents_pods():
    spread = spread_of(["a1"] * 4 + ["b1"], (ZONE, HOST))
    assert named(spread, spread.wanted) == {"a1": 2, "a2": 2, "b1": 1}


@pytest.mark.parametrize(
    ("counts", "excess", "short"),
    [((2, 2, 6), {}, []), ((3, 3, 4), {"a": 1, "b": 1}, ["c"]), ((1, 0, 0), {"a": 1}, ["c"])],
)
def test_weights_decide_what_is_even(counts, excess, short):
    spread = over_zones(*counts, c=3)
    assert (spread.is_even, named(spread, spread.excess)) == (not excess, excess)
    assert list(map(spread.level.name, spread.short_domains())) == short
