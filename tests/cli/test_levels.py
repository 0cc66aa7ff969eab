"""The commands on clusters whose failure domains are not zones, or not only zones."""

import pytest

from tests import objects as o
from tests.cli.commands import answer, invoke, level, refusal, replicas, text

RACK = "example.com/rack"
OVER_RACKS = {"annotations": {"spread-scheduler/spread-over": f"{o.ZONE},{RACK}"}}
NO_ZONES = [o.node(name) for name in ("n1", "n2", "n3")]
RACKS = [o.node(name, name[0], labels={RACK: f"r-{name}"}) for name in ("a1", "a2", "b1", "b2")]


def test_without_zones_the_report_and_its_gate_go_by_host():
    cluster = [NO_ZONES, replicas("web", "n1 n1 n1")]
    result = invoke("report", "--max-skew", 1, on=cluster)
    assert result.exit_code == 1
    assert "All 3 replicas are on one node, n1: one loss takes them all." in result.stdout
    assert "kubectl rollout restart" in result.stdout
    assert f"No node has the label {o.ZONE}" in result.stderr
    [item] = answer("report", on=cluster)["items"]
    assert item["level"] == o.HOST
    assert level(item, o.HOST) == ({"n1": 3, "n2": 0, "n3": 0}, 3)


def test_one_node_is_pointed_out_even_where_there_is_no_other_and_passes_no_gate():
    cluster = [NO_ZONES[0], replicas("web", "n1 n1")]
    assert "All 2 replicas are on one node" in text("report", on=cluster)
    assert invoke("report", "--max-skew", 1, on=cluster).exit_code == 2


@pytest.mark.parametrize(
    ("flags", "status"),
    [([], 0), (["--level", "zone"], 0), (["--level", RACK], 1), (["--level", "host"], 1)],
)
def test_the_flag_picks_the_level_of_the_gate(flags, status):
    cluster = [RACKS, replicas("web", "a1 a1 b1 b1")]
    assert invoke("report", "--max-skew", 1, *flags, on=cluster).exit_code == status


def test_an_uneven_lower_level_is_mentioned():
    cluster = [RACKS, replicas("web", "a1 a1 b1 b2", **OVER_RACKS)]
    [item] = answer("report", on=cluster)["items"]
    assert level(item, RACK) == ({"r-a1": 2, "r-a2": 0, "r-b1": 1, "r-b2": 1}, 2)
    assert item["remarks"] == [f"Its skew over {RACK} is 2; --level {RACK} says more."]
    assert "RACK LOSS" in text("report", "--level", RACK, on=cluster)


@pytest.mark.parametrize("command", ["report", "simulate", "survive"])
def test_a_level_that_no_node_has_is_refused(command):
    line = refusal(command, "--level", "rack", on=[RACKS, replicas("web", "a1")])
    assert line == f"--level: no node has the label 'rack'; did you mean {RACK}?"


def test_many_domains_are_not_drawn_as_columns():
    nodes = [o.node(f"n{index}") for index in range(40)]
    spread_out = [replicas(f"w{i}", f"n{i} n{i} n{i + 20}") for i in range(20)]
    heading, first, *_ = text("report", on=[nodes, spread_out]).splitlines()
    assert "PODS PER NODE" in heading
    assert first.split()[2:6] == ["3/3", "2", "1", "2"]


def test_simulate_counts_on_every_level_and_gates_on_the_first_that_has_two_domains():
    cluster = [RACKS, o.deployment("web", 2, **OVER_RACKS)]
    [web] = answer("simulate", "--scale", "deploy/web=4", on=cluster)["workloads"]
    assert level(web["after"], RACK) == (dict.fromkeys(["r-a1", "r-a2", "r-b1", "r-b2"], 1), 0)

    cluster = [NO_ZONES, o.deployment("web", 3)]
    result = invoke("simulate", "--drain", "n1", "--drain", "n2", "--max-skew", 1, on=cluster)
    assert result.exit_code == 1
    assert "All replicas would be on one node: default/web." in result.stdout


def test_explain_counts_the_others_on_every_level():
    cluster = [RACKS, replicas("web", "a1 a1 b1", **OVER_RACKS)]
    [item] = answer("explain", "web-1-0", on=cluster)["items"]
    assert level(item, RACK) == ({"r-a1": 1, "r-a2": 0, "r-b1": 1, "r-b2": 0}, 1)
    assert f"Its siblings by {RACK}: 1 in r-a1, 0 in r-a2" in text("explain", "web-1-0", on=cluster)
