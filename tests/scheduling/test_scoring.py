import random
from collections import Counter

import msgspec
import pytest

from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model import api
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.scoring import select_node
from tests import objects as o
from tests.objects import ZONE, node, pod, pods, service, term, zones
from tests.situations import cluster_of, decide, explained, place

WEB = {"app": "web"}


def per_zone(replicas, cluster, **settings):
    return sorted(Counter(place(replica, cluster, **settings)[0] for replica in replicas).values())


@pytest.mark.parametrize(
    ("weights", "expected"), [({}, [4, 4, 4]), ({"ZoneBalance": 0}, [3, 4, 5])]
)
def test_zone_balance_evens_out_zones_of_unequal_size(weights, expected):
    cluster = cluster_of(zones({"a": 3, "b": 5, "c": 7}), service("web"))
    weights = weights | {"GroupBalance": 0}
    assert per_zone(pods(12, "web", WEB), cluster, weights=weights) == expected


def test_zones_come_before_hosts():
    cluster = cluster_of(zones({"a": 1, "b": 4, "c": 4}), service("web"))
    hosts = sorted(place(replica, cluster) for replica in pods(6, "web", WEB))
    assert hosts == ["a1", "a1", "b1", "b2", "c1", "c2"]


@pytest.mark.parametrize(
    "fields",
    [
        {"affinity": o.anti_affinity(preferred=[(100, term(WEB, ZONE))])},
        {"topologySpreadConstraints": [o.spread(WEB, when="ScheduleAnyway")]},
    ],
)
@pytest.mark.parametrize(
    ("kind", "label", "value"),
    [
        ("ReplicaSet", "pod-template-hash", None),
        ("ReplicaSet", "rollouts-pod-template-hash", None),
        ("ReplicationController", "deploymentconfig", "web"),
    ],
)
def test_a_charts_own_spreading_cannot_bring_the_old_revision_back_in(fields, kind, label, value):
    def revision(number, **more):
        name = f"web-{number}"
        owner = o.workload(kind, name, 4, WEB)
        return pods(4, name, WEB | {label: value or number}, owner=owner, **fields, **more)

    cluster = cluster_of(zones({"a": 2, "b": 2}), service("web"), revision("1", on="a1"))
    assert per_zone(revision("2"), cluster) == [2, 2]


def test_a_neighbour_cannot_pull_a_service_onto_its_node():
    fan = pod("fan", on="b1", affinity=o.pod_affinity(preferred=[(100, term(WEB))]))
    cluster = cluster_of(zones({"a": 1, "b": 2}), service("web"), fan)
    assert [place(replica, cluster) for replica in pods(3, "web", WEB)] == ["b1", "a1", "b2"]


def test_no_weight_lifts_a_priority_above_its_tier():
    running = pod("sibling", WEB, on="a1"), pod("busy", on="b1", cpu="7")
    cluster = cluster_of(zones({"a": 1, "b": 1}), service("web"), running)
    placement = decide(pod("p", WEB), cluster, weights={"LeastAllocated": 1000})
    assert (placement.node, placement.decided_by) == ("b1", ["ZoneBalance"])


@pytest.mark.parametrize(
    ("weights", "chosen", "decided_by"),
    [
        ({}, "b1", ["TaintToleration"]),
        ({"NodeAffinity": 4}, "a1", ["NodeAffinity"]),
        ({"NodeAffinity": 3}, "b1", ["ZoneBalance"]),
    ],
)
def test_weights_add_up_within_a_tier_and_the_next_breaks_the_tie(weights, chosen, decided_by):
    discouraging = node("a1", "a", taints=[o.taint("spot", effect="PreferNoSchedule")])
    siblings = [pod(f"s{n}", WEB, on=on) for n, on in enumerate(["a1", "a1", "b1"])]
    cluster = cluster_of(discouraging, node("b1", "b"), service("web"), siblings)
    in_a = o.node_affinity(preferred=[(1, o.node_term(o.expression(ZONE, "In", "a")))])
    placement = decide(pod("p", WEB, affinity=in_a), cluster, weights=weights)
    assert (placement.node, placement.decided_by) == (chosen, decided_by)


def test_the_last_tie_goes_to_the_first_name():
    placement = decide(pod("p"), cluster_of(node("z"), node("m"), node("x")))
    assert (placement.node, placement.decided_by) == ("m", [])


def test_a_priority_that_is_off_has_no_score():
    told = explained(pod("p"), cluster_of(node("a1")), weights={"ImageLocality": 0})
    assert "LeastAllocated" in told.nodes[0].scores
    assert not told.nodes[0].scores.keys() & {"ImageLocality", "ServiceAntiAffinity"}


@pytest.mark.parametrize("seed", range(60))
def test_leaving_out_redundant_priorities_changes_no_choice(seed):
    dice = random.Random(seed)
    places = ["a", "b", "c", None][: dice.randint(1, 4)]
    names = [f"n{number}" for number in range(dice.randint(2, 8))]
    owners = [o.replica_set(name, 1, WEB) for name in ("new", "old")][: dice.randint(1, 2)]
    running = [
        pod(f"p{number}", WEB, on=dice.choice(names), owner=dice.choice(owners))
        for number in range(dice.randint(0, 12))
    ]
    cluster = cluster_of([node(n, dice.choice(places)) for n in names], service("web"), running)
    settings = Settings(
        spread_over=dice.choice([(ZONE, o.HOST), (o.HOST, ZONE), (ZONE,), (o.HOST,)]),
        weights=dice.choice([{}, {}, {"ZoneBalance": 0}]),
    )
    waiting = parse_pod(msgspec.convert(pod("p", WEB, owner=owners[0]), api.Pod))
    tiers = Algorithm(cluster, settings).tiers(waiting)
    every = [[priority._replace(is_redundant=None) for priority in tier] for tier in tiers]

    def choice(asked):
        state = CycleState(waiting, cluster, settings)
        row, steps = select_node(state, cluster, cluster.nodes.present, asked)
        return row, [priority.name for step in steps for priority in step.priorities]

    assert choice(tiers) == choice(every)
