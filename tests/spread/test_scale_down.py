"""Removal is placement in reverse, and makes way for other people's deletion costs."""

import random
from collections import Counter

import pytest

from spread_scheduler.scheduling.rank_repairs import CostsTakenOver
from spread_scheduler.spread.numbering import Numbering
from spread_scheduler.spread.workloads import owner_of
from tests import objects as o
from tests.objects import ZONE, node, zones
from tests.spread.life import COST, RANK, Life, ReplicaSetLife
from tests.spread.test_cases import AVOIDS_ITS_HOST, counts, grown
from tests.spread.test_wishes import REBOOT, prefers
from tests.spread.trees import CAPACITY
from tests.spread.wishful import random_case

SEEDS = [[*range(60), 174], pytest.param(range(60, 2000), marks=pytest.mark.long)]
NINE_NODES = zones({"a": 3, "b": 3, "c": 3})


def cost_of(replica):
    return int(replica["metadata"].get("annotations", {}).get(COST, 0))


def give_cost(life, name, cost):
    life.pods[name]["metadata"]["annotations"][COST] = str(cost)
    life.put(life.pods[name])


class RealControllersLife(ReplicaSetLife):
    def _remove(self, names, how_many):
        """Of the pods of equal cost, the controller first takes those on crowded nodes."""
        node_of = {name: self.pods[name]["spec"].get("nodeName") for name in names}
        on_node = Counter(node_of.values())
        self.dice.shuffle(names)
        names.sort(key=lambda name: (cost_of(self.pods[name]), -on_node[node_of[name]]))
        for name in names[:how_many]:
            self.delete(name)


def life_of(case, seed):
    life = RealControllersLife(case.nodes(), seed, case.spec())
    life.driver.apply(case.neighbours())
    life.scale(case.replicas)
    return life


def evenness(case, hosts):
    by_zone = Counter(case.labels[host][ZONE] for host in hosts)
    return [-sum(count**2 for count in held.values()) for held in (by_zone, Counter(hosts))]


@pytest.mark.parametrize("seeds", SEEDS)
def test_no_other_pod_would_have_been_better_to_keep(seeds):
    """But for a few whose constraint has a maxSkew above 1, or cuts across the zones."""
    missed = set()
    for seed in seeds:
        case, dice = random_case(seed), random.Random(seed)
        life = life_of(case, seed)
        life.lose(dice.sample(sorted(life.pods), dice.randint(0, case.replicas // 2)))
        before = Counter(life.hosts())
        life.scale(dice.randint(2, case.replicas))
        kept = life.hosts()
        for place, gone in ((n, host) for n in range(len(kept)) for host in before - Counter(kept)):
            other = [*kept[:place], gone, *kept[place + 1 :]]
            if case.is_better(other, than=kept):
                assert any(skew > 1 or key == CAPACITY for key, skew in case.constraints), seed
                missed.add(seed)
            if not case.constraints and case.grants(other) == case.grants(kept):
                assert evenness(case, other) <= evenness(case, kept), seed
    assert len(missed) <= len(seeds) / 200, missed


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_growing_workloads_ranks_are_right_at_the_bind(seeds):
    repaired = [seed for seed in seeds if life_of(random_case(seed), seed).writes]
    assert len(repaired) <= len(seeds) / 20, repaired


@pytest.mark.parametrize(
    ("virtual", "spec"), [({"taints": REBOOT}, {}), ({}, {"affinity": prefers("type", "real")})]
)
def test_overflow_goes_first(virtual, spec):
    real = [node(f"{zone}1", zone, labels={"type": "real"}, pods=2) for zone in "abc"]
    life = grown(10, [*real, node("virtual", **virtual)], spec)
    assert life.hosts().count("virtual") == 4
    life.scale(6)
    assert sorted(life.hosts()) == ["a1", "a1", "b1", "b1", "c1", "c1"]


def test_a_pod_that_gets_a_preferred_node_later_outlasts_the_overflow_from_its_bind_on():
    spec = {"affinity": prefers("type", "real")}
    life = grown(4, [node("a1", "a", labels={"type": "real"}, pods=1), node("virtual")], spec)
    life.add_nodes(node("b1", "b", labels={"type": "real"}))
    life.put(life.new_pod())
    life.run(0)
    life.scale(2)
    assert sorted(life.hosts()) == ["a1", "b1"]


@pytest.mark.parametrize("cost", [-1, -2, -10, -1000, -(2**31)])
@pytest.mark.parametrize("number", range(9))
def test_a_pod_with_a_negative_cost_goes_first_at_once_and_the_rest_stay_even(number, cost):
    life = grown(9, NINE_NODES)
    give_cost(life, list(life.pods)[number], cost)
    chosen = list(life.pods)[number]
    life.run(0)
    life.scale(8)
    assert chosen not in life.pods
    life.scale(3)
    assert counts(life, ZONE) == [1, 1, 1]
    assert all(cost_of(each) < 0 for each in life.pods.values())


@pytest.mark.parametrize("costs", [(1, None), (100, -1), (1, -1), (5, -3), (2**31 - 1, -1)])
def test_our_costs_stay_between_those_of_others_also_for_new_pods(costs):
    life = grown(9, NINE_NODES)
    theirs = {name: cost for name, cost in zip(list(life.pods)[-2:], costs, strict=True) if cost}
    for name, cost in theirs.items():
        give_cost(life, name, cost)
    life.run(0)
    for _ in range(6):
        life.put(life.new_pod())
    life.run(0)
    ours = [cost_of(each) for name, each in life.pods.items() if name not in theirs]
    assert (costs[1] or -(2**31)) < min(ours) <= max(ours) < costs[0]
    assert {name: cost_of(life.pods[name]) for name in theirs} == theirs


def test_pods_that_are_to_stay_count_towards_evenness():
    life = grown(9, NINE_NODES)
    for name in [n for n, each in life.pods.items() if each["spec"]["nodeName"] in ("a2", "a3")]:
        give_cost(life, name, 100)
    life.run(0)
    life.scale(6)
    assert counts(life, ZONE) == [2, 2, 2]


def test_a_controller_that_takes_over_all_costs_is_not_fought_and_that_is_said_once():
    life = grown(6, NINE_NODES)
    for size in (6, 9, 12):
        life.scale(size)
        for number, name in enumerate(life.pods):
            give_cost(life, name, number - size // 2)
        life.writes = 0
        life.run(600)
        assert life.writes == 0
    assert [type(each) for each in life.warnings] == [CostsTakenOver]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("spec", [{}, {"affinity": AVOIDS_ITS_HOST}])
def test_half_a_second_after_a_drain_a_scale_down_is_even(seed, spec):
    life = ReplicaSetLife(zones({"a": 2, "b": 2, "c": 1}), seed, spec)
    life.scale(12)
    drained = life.dice.choice(life.nodes[:4])
    life.add_nodes(drained | {"spec": {"unschedulable": True}})
    on_it = drained["metadata"]["name"]
    for name in [name for name, each in life.pods.items() if each["spec"]["nodeName"] == on_it]:
        life.delete(name)
        life.put(life.new_pod())
    life.run(0.5)
    life.scale(6)
    assert counts(life, ZONE) == [2, 2, 2]


def test_a_new_soft_taint_changes_the_order():
    life = grown(6, NINE_NODES)
    life.add_nodes(node("a1", "a", taints=REBOOT))
    life.run(0.5)
    life.scale(5)
    assert "a1" not in life.hosts()


def test_so_does_a_pod_that_it_wants_to_be_near():
    near = {"affinity": o.pod_affinity(preferred=[(100, o.term({"app": "cache"}))])}
    life = grown(9, NINE_NODES, near)
    life.driver.apply(o.pod("cache", {"app": "cache"}, on="c3"))
    life.run(0.5)
    life.scale(2)
    assert "c3" in life.hosts()


@pytest.mark.parametrize(
    "spec", [{}, {"affinity": AVOIDS_ITS_HOST}, {"affinity": prefers(ZONE, "a")}]
)
def test_a_rollout_costs_few_writes(spec):
    life = grown(60, zones({"a": 4, "b": 5, "c": 6}, pods=6), spec)
    life.roll_out()
    assert life.writes <= 15


@pytest.mark.parametrize("seed", range(200))
def test_an_order_gets_rising_ranks_within_the_numbers_that_are_left(seed):
    dice = random.Random(seed)
    ranks = [dice.choice([None, dice.randint(-20, 40)]) for _ in range(dice.randint(1, 12))]
    costs = dice.sample([-1, -5, -30, -1000, 1, 5, 1000], dice.randint(0, 2))
    numbering = Numbering.beside(costs, len(ranks))
    new = numbering.renumber(ranks)
    assert new == sorted(new)
    assert numbering.lowest <= new[0] <= new[-1] <= numbering.highest
    assert len(set(new)) == min(len(ranks), numbering.highest - numbering.lowest + 1)
    assert numbering.renumber(new) == new


def test_one_rollout_does_not_keep_reordering_all_that_share_its_constraint():
    life, team = Life(NINE_NODES), {"team": "shop"}
    spec = {"topologySpreadConstraints": [o.spread(team, when="ScheduleAnyway")]}

    def add(owner, number):
        life.put(o.pod(f"{owner}-{number}", team, owner=o.replica_set(owner), **spec))
        life.run(2)

    for owner in range(10):
        for number in range(5):
            add(f"app{owner}", number)
    life.run(600)
    life.writes = 0
    for number in range(5):
        add("next", number)
        life.delete(f"app0-{number}")
        life.run(2)
    life.run(600)

    assert life.writes < len(life.pods)
    repairs, placed = life.driver.scheduler.reconciler.rank_repairs, life.driver.cluster.placed
    assert not any(repairs.needed(owner_of(each)) for each in placed.values())


@pytest.mark.parametrize(("per_zone", "writes"), [(1, 0), (4, 12)])
def test_ranks_that_count_from_0_make_way_for_the_costs_that_people_type(per_zone, writes):
    life = ReplicaSetLife(NINE_NODES)
    for rank in range(per_zone):
        for zone in "abc":
            stored = {RANK: str(rank), COST: str(-rank)}
            life.put(life.new_pod(on=f"{zone}{rank % 3 + 1}", annotations=stored))
    life.run()
    assert life.writes == writes
    chosen = list(life.pods)[len(life.pods) // 3]
    give_cost(life, chosen, -1)
    life.run(0)
    life.scale(len(life.pods) - 1)
    assert chosen not in life.pods
