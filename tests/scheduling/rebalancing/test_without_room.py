"""A surge move into a zone that has no room, where an autoscaler can make some."""

from itertools import pairwise

import pytest

from spread_scheduler.model.hints import ADDED_CONSTRAINT, HARD, SOFT
from tests import objects as o
from tests.objects import node, zones
from tests.scheduling.rebalancing.world import READY, SETTLE, World
from tests.scheduling.test_autoscaling import pool

LOPSIDED, LONG = "a1 a1 b1", SETTLE + 100


def hinted(when=SOFT):
    constraint = o.spread({"app": "web"}, when=when, nodeTaintsPolicy="Honor")
    return {"annotations": {ADDED_CONSTRAINT: when}, "topologySpreadConstraints": [constraint]}


def under_karpenter(*objects, **spec):
    world = World(zones({"a": 1, "b": 1}), pool("abc"), *objects)
    return world.deploy("web", LOPSIDED, **hinted() | spec)


@pytest.mark.parametrize("in_c", [[], [node("c0", "c", pods=0)]], ids=["no node", "a full one"])
def test_the_replacement_waits_for_the_node_while_the_old_pod_serves(in_c):
    world = under_karpenter(in_c).run(LONG)
    assert world.zones() == {"a": 2, "b": 1, "-": 1}
    world.apply(node("c1", "c"))
    world.run(30)
    assert (world.results(), world.zones()) == (["moved"], {"a": 1, "b": 1, "c": 1})
    assert world.fewest_ready == {"web": 3}


def test_under_cluster_autoscaler_it_takes_a_hard_constraint():
    def moves(constraint):
        world = World(
            zones({"a": 1, "b": 1}), autoscaling={"constraint": constraint, "zones": ["c"]}
        )
        return world.deploy("web", LOPSIDED, **hinted(HARD)).run(LONG).detached()

    assert (len(moves("hard")), len(moves("soft"))) == (1, 0)


def test_without_the_node_it_is_undone_and_tried_ever_more_rarely():
    world = under_karpenter().run(SETTLE + READY + 30)
    assert (world.zones(), world.detached()) == ({"a": 2, "b": 1}, [])
    assert world.log[0][1].why == f"no node came in c within {READY} s"
    world.run(4200)
    gaps = [later - earlier for (earlier, _), (later, _) in pairwise(world.log)]
    assert len(gaps) >= 2
    assert all(a + SETTLE / 2 < b for a, b in pairwise(gaps))
    assert (set(world.results()), world.fewest_ready) == ({"undone"}, {"web": 3})


@pytest.mark.parametrize("gone", ["the old pod", "another"])
def test_a_replacement_that_is_needed_waits_no_longer(gone):
    world = under_karpenter().run(LONG)
    world.delete(world.detached()[0] if gone == "the old pod" else "web-2")
    world.run(15)
    assert (len(world.ready()), world.zones()["-"], world.detached()) == (3, 0, [])


def test_it_is_undone_at_once_if_the_webhook_missed_the_replacement():
    world = World(zones({"a": 1, "b": 1}), pool("abc")).deploy("web", LOPSIDED).run(SETTLE + 70)
    assert world.results() == ["undone"]
    assert "the webhook missed" in world.log[0][1].why


@pytest.mark.parametrize(
    ("objects", "options"),
    [
        ([], {}),
        ([pool("ab")], {}),
        ([pool("abc")], {"rebalance": {"method": "evict"}}),
        ([pool("abc")], {"autoscaling": {"constraint": "none"}}),
    ],
)
def test_no_move_starts_that_could_get_no_node(objects, options):
    world = World(zones({"a": 1, "b": 1}), node("c0", "c", pods=0), objects, **options)
    assert world.deploy("web", LOPSIDED).run(LONG).results() == ["refused"]
