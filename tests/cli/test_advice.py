"""`report` offers only what `simulate` then shows to work, and says what is down."""

import re
import subprocess

import pytest

from spread_scheduler.reporting import advice
from tests import objects as o
from tests.cli.commands import answer, invoke, replicas, text, zones
from tests.cli.test_simulate import after

UNREACHABLE = [o.taint("node.kubernetes.io/unreachable", effect="NoSchedule")]
APART = o.anti_affinity(o.term({"app": "web"}))


def cure(*cluster):
    return answer("report", on=cluster)["items"][0]["cure"]


def test_no_restart_is_advised_where_it_would_end_uneven_for_want_of_a_surge_pod():
    nodes = [o.zones({"a": 1, "b": 1}), o.node("c1", "c", cpu="2")]
    web, pods = o.deployment("web", 6, cpu="1"), replicas("web", "a1 a1 a1 b1 b1 c1", cpu="1")
    restarted = after(answer("simulate", "--restart", "deploy/web", on=[nodes, web, pods]))
    assert restarted != {"a": 2, "b": 2, "c": 2}

    name = re.fullmatch(r"Run: kubectl delete pod -n default (\S+)", cure(nodes, web, pods))[1]
    left = [pod for pod in pods if pod["metadata"]["name"] != name]
    mended = answer("simulate", "--scale", "deploy/web=6", on=[nodes, web, left])
    assert after(mended) == {"a": 2, "b": 2, "c": 2}


@pytest.mark.parametrize("fields", [{"paused": True}, {}])
def test_the_deployments_own_spec_counts(fields):
    web = o.deployment("web", 2, fields=fields)
    words = cure(o.zones({"a": 1, "b": 1}), web, replicas("web", "a1 a1"))
    assert ("delete pod" if fields else "rollout restart") in words


def test_as_many_nodes_are_asked_for_as_it_takes():
    nodes = [o.zones({"a": 4}), o.node("b1", "b", cpu="1")]
    words = cure(nodes, replicas("web", "a1 a2 a3 a4", cpu="2", affinity=APART))
    assert "Add room first: 2 nodes of the size of a1 in zone b." in words


def test_where_nothing_works_nothing_is_offered():
    elsewhere = o.pod_affinity(o.term({"app": "cache"}, o.ZONE))
    cache = o.pod("cache", {"app": "cache"}, on="a1")
    words = cure(o.zones({"a": 1, "b": 1}), cache, replicas("web", "a1 a1", affinity=elsewhere))
    assert "didn't match pod affinity rules" in words
    assert words.endswith("evens it out in a simulation.")


def test_each_kind_of_workload_gets_what_suits_it():
    nodes = o.zones({"a": 1, "b": 1})
    database = o.pods(2, "db", owner=o.stateful_set("db"), on="a1")
    assert cure(nodes, database) == "Run: kubectl rollout restart -n default statefulset/db"
    assert "delete pod" in cure(nodes, o.pods(2, "rs", owner=o.replica_set("rs"), on="a1"))
    assert "no remedy" in cure(nodes, o.pods(2, "job", owner=o.job("job"), on="a1"))


def test_one_workloads_simulation_leaves_no_trace_in_the_next():
    nodes = [o.node("a1", "a"), o.node("b1", "b", cpu="1")]
    twins = [replicas(name, "a1 a1", cpu="1") for name in ("api", "web")]
    both = [item["cure"] for item in answer("report", on=[nodes, twins])["items"]]
    assert both == [
        answer("report", f"deploy/{name}", on=[nodes, twins])["items"][0]["cure"]
        for name in ("api", "web")
    ]
    assert not any("Add room" in words for words in both)


def test_past_the_limit_no_unchecked_advice_is_given(monkeypatch):
    monkeypatch.setattr(advice, "MAX_DECISIONS", 0)
    cluster = [o.zones({"a": 1, "b": 1}), [replicas(f"w{i}", "a1 a1") for i in range(9)]]
    cures = [item["cure"] for item in answer("report", on=cluster)["items"]]
    assert cures[0].startswith("Run: ")
    assert cures[-1].endswith("`report -n default deploy/w8` tries more.")


def test_a_zone_that_is_down_is_not_even():
    nodes = [o.zones({"a": 1, "b": 1}), o.node("c1", "c", taints=UNREACHABLE)]
    cluster = [nodes, replicas("web", "a1 b1 c1 " * 3)]
    found = answer("report", on=cluster)
    [item] = found["items"]
    assert (zones(item), item["ready"]) == ({"a": 3, "b": 3, "c": 3}, 6)
    assert item["remarks"] == ["3 of its 9 replicas (33%) are on nodes that are down: in zone c."]
    assert {"key": o.ZONE, "domain": "c", "nodes": 1} in found["down"]
    assert "every node of zone c" in text("report", on=cluster)
    assert invoke("report", "--max-skew", 1, on=cluster).exit_code == 1
    assert "Bring back c1 first" in cure(nodes, replicas("web", "a1 a1 b1 b1"))


def test_no_restart_is_advised_that_would_preempt_another_workload():
    urgent = {"cpu": "1", "priority": 9, "topologySpreadConstraints": [o.spread({"app": "web"})]}
    nodes, web = (
        o.zones({"a": 1, "b": 1, "c": 1}, cpu="4"),
        replicas("web", "a1 a1 b1 b1", **urgent),
    )
    assert "Add room first" in cure(nodes, web, replicas("other", "c1", cpu="4"))


def test_no_moves_are_foretold_for_a_workload_that_lacks_pods():
    def forecast(*controllers):
        cluster = [o.zones({"a": 1, "b": 1}), *controllers, replicas("web", "a1 a1")]
        return answer("report", on=cluster)["items"][0]["rebalancing"]["whyNot"]

    web, revision = o.deployment("web", 2), o.replica_set("web-1", 2)
    revision["metadata"]["ownerReferences"] = o.pod("x", owner=web)["metadata"]["ownerReferences"]
    failure = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}
    assert forecast(web, revision) == ""
    assert "exceeded quota" in forecast(web, revision | {"status": {"conditions": [failure]}})
    assert "lacks pods" in forecast(o.deployment("web", 3))


@pytest.mark.parametrize(("value", "is_ours"), [("spread-scheduler", True), ("another", False)])
def test_a_labelled_namespace_needs_no_change_to_the_template(value, is_ours):
    theirs = {"schedulerName": "default-scheduler"}
    cluster = [
        o.namespace("default", {"spread-scheduler/scheduler-name": value}),
        o.zones({"a": 1, "b": 1}),
        o.deployment("web", 2, **theirs),
        replicas("web", "a1 a1", **theirs),
    ]
    assert cure(*cluster).startswith("Run: kubectl rollout" if is_ours else "Set schedulerName")
    notes = answer("simulate", "--restart", "deploy/web", on=cluster)["notes"]
    assert any("Pods of default-scheduler" in note for note in notes) != is_ours


@pytest.mark.parametrize("name", ["web; echo hello #", "$(echo hello)", "a'b\"c", "--all"])
@pytest.mark.parametrize("owner", [o.stateful_set, o.replica_set])
def test_a_name_stays_one_word_in_a_shell(name, owner):
    pods = o.pods(2, name, owner=owner(name), on="a1")
    command = cure(o.zones({"a": 1, "b": 1}), pods).removeprefix("Run: ")
    script = f"kubectl() {{ printf '%s\\n' \"$@\"; }}; {command}"
    *words, last = subprocess.check_output(["sh", "-c", script], text=True).splitlines()
    assert last in (f"statefulset/{name}", f"{name}-0", f"{name}-1")
    assert words[2:] == ["-n", "default", *["--"] * last.startswith("-")]
