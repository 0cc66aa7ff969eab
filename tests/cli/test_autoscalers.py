"""What the commands make of NodePools, of zones without a node, and of cluster-autoscaler."""

import json

import pytest

from spread_scheduler.model.hints import HARD, PLACEHOLDER_FOR
from tests import objects as o
from tests.cli.commands import answer, replicas, text, zones
from tests.objects import node
from tests.scheduling.rebalancing.test_without_room import hinted
from tests.scheduling.test_autoscaling import claim, pool, waiting

A1 = node("a1", "a")
STATUS = o.manifest("ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": ""})
FULL = node("b1", "b", pods=0)


def config(tmp_path, **autoscaling):
    (file := tmp_path / "settings.json").write_text(json.dumps({"autoscaling": autoscaling}))
    return "--config", file


@pytest.mark.parametrize("listed", [True, False], ids=["the settings", "a NodePool"])
def test_a_zone_without_a_node_is_a_zone(listed, tmp_path):
    flags = config(tmp_path, zones=["a", "b"] * listed)
    cluster = [A1, node("a2", "a"), replicas("web", "a1 a2"), [] if listed else pool("ab")]
    [row] = answer("report", *flags, on=cluster)["items"]
    assert zones(row) == {"a": 2, "b": 0}
    assert "There is no node in zone b." in row["cure"]
    [row] = answer("survive", *flags, on=cluster)["items"]
    assert row["verdict"] == "down"
    cluster[2] = o.deployment("web", 0)
    [row] = answer("simulate", "--scale=deploy/web=3", *flags, on=cluster)["workloads"]
    assert zones(row["after"]) == {"a": 3, "b": 0}


def test_another_products_node_pool_is_passed_over():
    other = pool("ab") | {"apiVersion": "hypershift.openshift.io/v1beta1"}
    [row] = answer("report", on=[A1, replicas("web", "a1 a1"), other])["items"]
    assert "zone b" not in row["cure"]


@pytest.mark.parametrize(
    ("autoscaler", "spec", "constraint", "advice"),
    [
        (STATUS, hinted(), "soft", "only for a DoNotSchedule constraint: set autoscaling.const"),
        (STATUS, hinted(), "hard", "The pod lacks the zone constraint"),
        (STATUS, hinted(HARD), "hard", "with rebalance.enabled, a move starts one."),
        (pool("ab"), {}, "soft", "The pod lacks the zone constraint"),
        (pool("ab"), {}, "none", "set autoscaling.constraint to soft"),
        (pool("ab"), hinted(), "soft", "--preference-policy=Ignore, set autoscaling.constraint"),
    ],
)
def test_report_and_the_event_say_what_to_change(autoscaler, spec, constraint, advice, tmp_path):
    flags, web = config(tmp_path, constraint=constraint), replicas("web", "a1 a1", **spec)
    [row] = answer("report", *flags, on=[A1, FULL, web, autoscaler])["items"]
    assert advice in row["cure"]
    [item] = answer("explain", "web-1-0", *flags, on=[A1, FULL, web, autoscaler])["items"]
    assert advice in item["notices"][0]["message"]


@pytest.mark.parametrize("command", [["report"], ["explain", "web-1-0"]])
def test_without_an_autoscaler_none_is_mentioned(command):
    said = json.dumps(answer(*command, on=[A1, FULL, replicas("web", "a1 a1")])["items"])
    assert "zone b" in said
    assert "autoscal" not in said


def test_explain_shows_our_constraint_and_the_wait():
    web = waiting(2, **hinted())
    cluster = [A1, claim("b"), web[0] | {"spec": web[0]["spec"] | {"nodeName": "a1"}}, web[1]]
    said = " ".join(text("explain", on=cluster).split())
    assert "waits for a node that is on its way in zone b" in said
    assert "Its ScheduleAnyway zone constraint was added for the autoscaler" in said
    assert not answer("simulate", on=cluster)["pending"]


def test_a_placeholder_is_no_workload():
    assert not answer("explain", on=[A1, o.pod("p", {PLACEHOLDER_FOR: "ours"})])["items"]
