"""A StatefulSet's pods get their wishes, and its scale-downs too, in whatever order they come."""

import pytest

from tests import objects as o
from tests.objects import ZONE, node, pod, zones
from tests.situations import cluster_of, place
from tests.spread.life import StatefulSetLife
from tests.spread.test_cases import AVOIDS_ITS_HOST
from tests.spread.test_wishes import REBOOT, WEB, prefers
from tests.spread.wishful import random_case


def in_order(life):
    return [life.pods[f"web-{ordinal}"]["spec"]["nodeName"] for ordinal in range(len(life.pods))]


def life_of(case, seed, parallel=False):
    life = StatefulSetLife(case.nodes(), seed, case.spec(), parallel=parallel)
    life.driver.apply(case.neighbours())
    life.scale(case.replicas)
    return life


@pytest.mark.parametrize(
    "seeds", [[*range(17), 103, 104, 144], pytest.param(range(200), marks=pytest.mark.long)]
)
def test_a_parallel_start_or_a_rolling_update_costs_no_wish_and_seldom_the_order(seeds):
    disordered = set()
    for seed in seeds:
        case = random_case(seed)
        rolled = life_of(case, seed)
        one_by_one = in_order(rolled)
        rolled.roll_out()
        for hosts in (in_order(rolled), in_order(life_of(case, seed, parallel=True))):
            assert not case.is_better(one_by_one, than=hosts), seed
            if any(case.is_better(one_by_one[:n], than=hosts[:n]) for n in range(2, len(hosts))):
                disordered.add(seed)
    assert len(disordered) <= len(seeds) / 20, disordered


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("virtual", "spec"), [({"taints": REBOOT}, {}), ({}, {"affinity": prefers("type", "real")})]
)
def test_the_highest_ordinals_are_the_overflow(seed, virtual, spec):
    real = [node(f"{zone}1", zone, labels={"type": "real"}, pods=2) for zone in "abc"]
    life = StatefulSetLife([*real, node("virtual", **virtual)], seed, spec, parallel=True)
    life.scale(10)
    assert in_order(life)[6:] == ["virtual"] * 4


class Database:
    """Its pods avoid each other by host, and have a claim each."""

    def __init__(self, nodes, replicas, **spec):
        self.owner = o.stateful_set("web", replicas)
        self.cluster = cluster_of(nodes, self.owner, o.storage_class("late"))
        self._spec = {"affinity": AVOIDS_ITS_HOST} | spec

    def member(self, ordinal, zone=None, **fields):
        name = f"data-web-{ordinal}"
        claim = o.claim(name, "late", **({"volumeName": name} if zone else {}))
        claim["metadata"]["labels"] = WEB
        claim["metadata"]["annotations"] = (
            {"pv.kubernetes.io/bind-completed": "yes"} if zone else {}
        )
        self.cluster.apply([claim, o.volume(name, "late", zone=zone)] if zone else [claim])
        spec = self._spec | fields
        return pod(f"web-{ordinal}", WEB, owner=self.owner, volumes=o.mounts(name), **spec)

    def run(self, hosts):
        for ordinal, host in hosts.items():
            self.cluster.apply(self.member(ordinal, host[0], on=host))


def test_ordinals_that_will_follow_their_volumes_elsewhere_take_no_host_here():
    database = Database(zones({"a": 2, "b": 2, "c": 2}), 6)
    database.run({0: "a2"})
    assert place(database.member(3, "a"), database.cluster) == "a1"


def test_nor_do_those_that_a_required_constraint_will_send_elsewhere():
    spec = {"affinity": AVOIDS_ITS_HOST, "topologySpreadConstraints": [o.spread(WEB)]}
    life = StatefulSetLife(zones({"a": 2, "b": 2, "c": 2}), spec=spec, parallel=True)
    for _ in range(10):
        life.scale(0)
        life.scale(6)
        assert len(set(life.hosts())) == 6


@pytest.mark.parametrize("key", [ZONE, o.HOST])
def test_claims_that_a_scale_down_left_behind_do_not_count(key):
    apart = o.anti_affinity(preferred=[(100, o.term(WEB, key))])
    database = Database(zones({"a": 1, "b": 2, "c": 2}), 3, affinity=apart)
    database.run({1: "b1", 2: "c1"})
    database.member(3, "a")
    database.member(6, "a")
    assert place(database.member(0), database.cluster) == "a1"


def test_a_member_that_is_away_does_not_take_every_host_of_its_zone():
    database = Database(zones({"a": 3, "b": 3, "c": 3}), 6)
    database.run({0: "b1", 1: "c1", 3: "b2", 4: "c2"})
    database.member(2, "a")
    assert place(database.member(5), database.cluster).startswith("a")
