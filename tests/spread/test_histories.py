"""Random trees and random histories: every level is even wherever that can be reached."""

import random
from functools import partial

import pytest

from tests.objects import HOST, ZONE, node
from tests.spread.life import ReplicaSetLife, StatefulSetLife
from tests.spread.trees import CAPACITY, THREE_LEVELS, can_be_even, host, random_tree, skews

STEPS = ["scale", "scale", "scale", "roll out", "lose pods", "add nodes"]
SEEDS = [range(25), pytest.param(range(25, 600), marks=pytest.mark.long)]
LIVES = {
    "ReplicaSet": ReplicaSetLife,
    "StatefulSet": StatefulSetLife,
    "Parallel": partial(StatefulSetLife, parallel=True),
    "Parallel from 5": partial(StatefulSetLife, parallel=True, first=5),
}


def what_stays(life, size):
    """The hosts of the pods that the controller leaves alone on its way to this size."""
    if isinstance(life, ReplicaSetLife):
        return life.hosts()
    by_ordinal = sorted(life.pods, key=lambda name: int(name.removeprefix("web-")))
    return [life.pods[name]["spec"]["nodeName"] for name in by_ordinal[:size]]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", LIVES)
def test_every_level_is_even_wherever_removals_and_placements_can_make_it_so(kind, seeds):
    checked = 0
    for seed in seeds:
        dice = random.Random(seed)
        life = LIVES[kind](random_tree(dice), seed, spreadOver=THREE_LEVELS)
        history, grown = [], False
        for number in range(12):
            step, size = dice.choice(STEPS) if life.pods else "scale", len(life.pods)
            staying, shrinks = life.hosts(), False
            if step == "scale":
                size = dice.randint(1, 20)
                staying, shrinks = what_stays(life, size), size < len(life.pods)
                life.scale(size)
            elif step == "roll out":
                staying, grown = [], False
                life.roll_out()
            elif step == "lose pods":
                lost = dice.sample(sorted(life.pods), dice.randint(1, size))
                staying = [p["spec"]["nodeName"] for n, p in life.pods.items() if n not in lost]
                life.lose(lost)
            else:
                life.add_nodes(host(dice.choice("abcd"), dice.randint(0, 3), f"new{number}"))
                grown = True
            history.append((step, size))
            nodes = life.nodes
            if grown and shrinks and isinstance(life, ReplicaSetLife):
                # The order knows the nodes that have pods, and not the new ones that are empty.
                nodes = [each for each in nodes if each["metadata"]["name"] in staying]
            # Without a new node since the last rollout there is no excuse.
            if grown and not can_be_even(nodes, staying, size, THREE_LEVELS):
                continue
            checked += 1
            assert max(skews(nodes, life.hosts(), THREE_LEVELS)) <= 1, f"{seed}: {history}"
    assert checked > 8 * len(seeds)


def spot_and_on_demand(dice):
    """Every zone has both kinds, in any numbers."""
    return [
        node(f"{zone}-{kind}-{number}", zone, labels={CAPACITY: kind})
        for zone in "abcd"[: dice.randint(2, 4)]
        for kind in ("spot", "on-demand")
        for number in range(dice.randint(1, 3))
    ]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet", "Parallel"])
def test_a_level_that_cuts_across_the_zones_stays_even_too(kind, seeds):
    levels = [ZONE, CAPACITY, HOST]
    for seed in seeds:
        dice = random.Random(seed)
        life = LIVES[kind](spot_and_on_demand(dice), seed, spreadOver=levels)
        history, has_lost_pods = [], False
        for _ in range(8):
            step = dice.choice(STEPS[:-1]) if life.pods else "scale"
            if step == "scale":
                life.scale(dice.randint(1, 16))
            elif step == "roll out":
                life.roll_out()
            else:
                life.lose(dice.sample(sorted(life.pods), dice.randint(1, len(life.pods))))
            history.append((step, len(life.pods)))
            has_lost_pods = step == "lose pods" or (has_lost_pods and step != "roll out")
            *wide, hosts = skews(life.nodes, life.hosts(), levels)
            assert max(wide) <= 1, f"{seed}: {history}"
            # A StatefulSet's pods cannot be ranked anew once the kinds have fallen otherwise. And a
            # lost pod's replacement may have to be of the other kind, which leaves its host empty.
            assert hosts <= (1 if kind == "ReplicaSet" and not has_lost_pods else 2), (
                f"{seed}: {history}"
            )
