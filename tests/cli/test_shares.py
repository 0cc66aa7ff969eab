"""The commands show what each value has beside what it is due, and judge by the latter."""

import json

import pytest

from tests import objects as o
from tests.cli.commands import answer, invoke, level, replicas, text
from tests.scheduling.test_gating import web
from tests.spread.test_shares import MOSTLY_SPOT, annotated, offering
from tests.spread.trees import CAPACITY

SHARED = annotated(MOSTLY_SPOT)
BOTH, NO_SPOT = offering(MOSTLY_SPOT), offering(["on-demand"])
MET = "a.on-demand.0 b.on-demand.0 " + "a.spot.0 b.spot.0 c.spot.0 " * 2
OVERFLOWED = " ".join(f"{zone}.on-demand.0" for zone in "abcabcab")
NOT_MET = f"By {CAPACITY}, on-demand has 8 (wanted 2), spot has 0 (wanted 6)."


def unwrapped(output):
    return " ".join(output.split())


def wanted(state):
    return [each["wanted"] for each in state["levels"] if each["key"] == CAPACITY]


def test_shares_that_are_met_are_even_however_unequal():
    cluster = [BOTH, replicas("web", MET, **SHARED)]
    shown = text("report", "--max-skew", 1, on=cluster)
    assert "on-demand has 2 (wanted 2), spot has 6 (wanted 6)." in shown
    assert "0 of 1 workload uneven" in shown
    [item] = answer("report", "--level", CAPACITY, "--max-skew", 0, on=cluster)["items"]
    assert level(item, CAPACITY) == (*wanted(item), 0) == ({"on-demand": 2, "spot": 6}, 0)


@pytest.mark.parametrize("hosts", [OVERFLOWED, "a.on-demand.0 " * 3 + "b.on-demand.0 " * 5])
def test_shares_that_are_not_met_fail_the_gate_whatever_the_zones_are_like(hosts):
    cluster = [BOTH, replicas("web", hosts, **SHARED)]
    result = invoke("report", "--max-skew", 5, on=cluster)
    assert result.exit_code == 1
    assert NOT_MET in unwrapped(result.stdout)
    assert "kubectl rollout restart" in result.stdout
    assert invoke("report", "--max-skew", 5, "--level", "zone", on=cluster).exit_code == 0
    assert NOT_MET in text("report", "-o", "html", on=cluster)


def test_the_advice_names_the_value_that_has_no_node():
    [item] = answer("report", on=[NO_SPOT, replicas("web", OVERFLOWED, **SHARED)])["items"]
    assert item["cure"].startswith(f"There is no node in {CAPACITY} spot. Add room first: a node")
    assert wanted(item) == [{"on-demand": 2, "spot": 6}]


@pytest.mark.parametrize(("nodes", "status"), [(BOTH, 0), (NO_SPOT, 1)])
def test_simulate_judges_by_the_shares(nodes, status):
    flags = "simulate", "--scale", "deploy/web=8", "--max-skew", 1
    cluster = [nodes, o.deployment("web", 2, **SHARED)]
    result = invoke(*flags, on=cluster)
    assert (result.exit_code, NOT_MET in unwrapped(result.stdout)) == (status, bool(status))
    [found] = json.loads(invoke(*flags, "-o", "json", on=cluster).stdout)["workloads"]
    assert wanted(found["after"]) == [{"on-demand": 2, "spot": 6}]


def test_explain_shows_what_the_siblings_are_due():
    *running, new = replicas("web", OVERFLOWED + " a.spot.0", **SHARED)
    del new["spec"]["nodeName"]
    shown = unwrapped(text("explain", on=[BOTH, running, new]))
    assert "would go to c.spot.0, decided by Shares(" in shown
    assert "8 in on-demand (wanted 2), 0 in spot (wanted 6)" in shown


def test_survive_can_lose_every_spot_node():
    all_on_spot = replicas("batch", "a.spot.0 b.spot.0 c.spot.0")
    cluster = [BOTH, replicas("web", MET, **SHARED), all_on_spot]
    assert (
        f"--level {CAPACITY} fails all nodes of each value" in invoke("survive", on=cluster).stderr
    )
    items = answer("survive", "--level", CAPACITY, on=cluster)["items"]
    assert {
        item["name"]: (outage["verdict"], outage["left"])
        for item in items
        for outage in item["outages"]
        if outage["domain"] == "spot"
    } == {"batch": ("down", 0), "web": ("survives", 2)}


def test_a_key_of_the_settings_that_no_node_has_is_reported(tmp_path):
    settings = tmp_path / "settings.json"
    settings.write_text(json.dumps({"shares": {"example.com/kind": {"spot": 1}}}))
    result = invoke("report", "--config", settings, on=[BOTH, replicas("web", MET)])
    assert "No node has the label example.com/kind" in result.stderr


def test_explain_says_which_preference_is_ours():
    shown = unwrapped(text("explain", on=[BOTH, web(value="spot")]))
    assert f"Its preference for {CAPACITY}=spot was added for the autoscaler" in shown
