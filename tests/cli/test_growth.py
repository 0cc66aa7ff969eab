"""The work of `report` and `survive` grows in step with their input."""

import pytest

from spread_scheduler.scheduling.rebalancing import planner
from tests import objects as o
from tests.cli.commands import answer, replicas, text
from tests.counting import counting_lines


def in_one_zone(size):
    nodes = o.zones(dict.fromkeys("abc", size // 10))
    return [nodes, replicas("web", " ".join(f"a{n // 10 + 1}" for n in range(size)))]


def on_two_hosts(size):
    return [o.zones({"a": size}), replicas("web", "a1 a2 " * (size // 2))]


def many_on_many_hosts(size):
    """Under one budget, and behind one Service that keeps traffic in its zone."""
    service = o.service("all", {"pod-template-hash": "1"})
    service["spec"]["trafficDistribution"] = "PreferClose"
    workloads = [replicas(f"w{n}", f"a{n} b{n}") for n in range(1, size // 2 + 1)]
    budget = o.disruption_budget("all", None, maxUnavailable=0)
    return [o.zones(dict.fromkeys("ab", size // 2)), service, budget, workloads]


@pytest.mark.parametrize(
    ("line", "cluster"),
    [
        ("report", in_one_zone),
        ("report", on_two_hosts),
        ("report -o html", many_on_many_hosts),
        ("survive --level host -o json", many_on_many_hosts),
    ],
)
def test_twice_the_pods_take_about_twice_the_work(line, cluster):
    def work(size):
        with counting_lines() as counted:
            text(*line.split(), on=cluster(size))
        return counted.lines

    text(*line.split(), on=cluster(10))
    assert work(100) < 2.3 * work(50)


@pytest.mark.parametrize(
    "cluster",
    [
        in_one_zone(120),
        on_two_hosts(120),
        [o.zones({"a": 3, "b": 2, "c": 9}), replicas("web", "a1 a1 a2 b1 b2 " * 30 + "c1")],
        [o.zones({"a": 3}), o.node("b1", "b", cpu="2"), replicas("web", "a1 a2 " * 60, cpu="100m")],
    ],
)
def test_moves_that_are_planned_in_rounds_end_as_those_planned_one_by_one(cluster, monkeypatch):
    [in_rounds] = answer("report", on=cluster)["items"]
    monkeypatch.setattr(planner, "_PODS_PER_MOVE_IN_A_ROUND", 10**6)
    [one_by_one] = answer("report", on=cluster)["items"]
    assert in_rounds["rebalancing"] == one_by_one["rebalancing"]
    assert in_rounds["rebalancing"]["moves"] >= 20
