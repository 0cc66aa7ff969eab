"""`simulate` foretells what the operator and the real controllers then do."""

import json
import shlex
from collections import Counter

import pytest

from spread_scheduler.model.detachment import Detachment, detaching_patch
from spread_scheduler.sandbox import rollouts
from tests import objects as o
from tests.chart.rendering import tool
from tests.cli.commands import dump, level
from tests.cluster.observe import bound, eventually, refused
from tests.cluster.test_commands import live

pytestmark = pytest.mark.usefixtures("kubelet")


def foretold(plane, *change):
    outcome = live(plane, "simulate", *change)
    return outcome, {each["name"]: level(each["after"])[0] for each in outcome["workloads"]}


def test_a_deployment_through_its_life(plane, api, scheduler, tmp_path):
    def applying(*objects):
        (tmp_path / "change.json").write_text(dump(*objects))
        return foretold(plane, "--apply", tmp_path / "change.json")

    api.create(o.zones({"a": 3, "b": 2}), o.node("c1", "c", cpu="2"), o.service("web"))
    scheduler()

    web = o.deployment("web", 10, cpu=0.75)
    outcome, zones = applying(web)
    assert api.list("Deployment") == []
    api.create(web)
    assert rollouts.settle(api, "web") == zones["web"] == {"a": 4, "b": 4, "c": 2}
    really = Counter(pod["spec"]["nodeName"] for pod in api.list("Pod"))
    assert Counter(each["node"] for each in outcome["placed"]) == really
    assert applying(web)[0]["placed"] == []

    _, zones = foretold(plane, "--scale", "deploy/web=6")
    rollouts.scale(api, "web", 6)
    assert rollouts.settle(api, "web") == zones["web"] == {"a": 2, "b": 2, "c": 2}

    smaller = o.deployment("web", 9, cpu="100m")
    _, zones = applying(smaller)
    api.patch("Deployment", "web", {"spec": smaller["spec"]})
    assert rollouts.settle(api, "web") == zones["web"] == {"a": 3, "b": 3, "c": 3}

    _, zones = foretold(plane, "--drain", "c1", "--scale", "deploy/web=12")
    rollouts.scale(api, "web", 12)
    rollouts.settle(api, "web")
    api.patch("Node", "c1", {"spec": {"unschedulable": True}})
    for pod in api.list("Pod", fields="spec.nodeName=c1"):
        api.delete("Pod", pod["metadata"]["name"])
    assert rollouts.settle(api, "web") == zones["web"] == {"a": 6, "b": 6, "c": 0}


def test_preemption_and_what_is_left_pending(plane, api, scheduler, tmp_path):
    api.create(o.zones({"a": 1, "b": 1}, cpu="2"), o.priority_class("high", 10))
    api.create(o.pod("small", on="a1", cpu="1"), o.pod("large", on="b1", cpu="2"))
    scheduler()
    apart = o.anti_affinity(o.term({"app": "db"}))
    database = o.stateful_set("db", 4, cpu="1", priorityClassName="high", affinity=apart)
    (tmp_path / "db.json").write_text(dump(database))
    outcome, _ = foretold(plane, "--apply", tmp_path / "db.json")

    api.create(database)
    assert outcome["placed"] == [
        {"pod": f"default/{name}", "node": bound(api, name)} for name in ("db-0", "db-1")
    ]
    assert outcome["removed"] == [{"pod": "default/large", "node": "b1", "reason": "Preempted"}]
    stuck, never_made = outcome["pending"]
    eventually(lambda: len(api.list("Pod")) == 4)
    eventually(lambda: refused(api, "db-2")["message"] == stuck["message"])
    assert {pod["metadata"]["name"] for pod in api.list("Pod")} == {"small", "db-0", "db-1", "db-2"}
    assert never_made["pod"] == "default/db-3"


def test_the_moves_are_foretold_and_a_detached_pod_is_put_back(plane, api, scheduler):
    api.create(o.zones({"a": 1, "b": 1}), o.deployment("web", 6))
    first = scheduler()
    rollouts.settle(api, "web")
    first.stop()
    api.create(o.node("c1", "c"))
    outcome, zones = foretold(plane, "--rebalance")

    pod, [replica_set] = api.list("Pod")[0]["metadata"], api.list("ReplicaSet")
    owner = replica_set["metadata"]
    detachment = Detachment(
        owner["name"],
        owner["uid"],
        pod["labels"]["pod-template-hash"],
        owner["ownerReferences"][0]["uid"],
    )
    patch = json.dumps(detaching_patch(detachment, "web"))
    tool("kubectl", "patch", "pod", pod["name"], "-p", patch, kubeconfig=plane.kubeconfig)
    eventually(lambda: len(api.list("Pod")) == 7)
    [detached] = live(plane, "report")["detached"]
    assert detached["pod"] == f"default/{pod['name']}"
    tool(*shlex.split(detached["command"]), kubeconfig=plane.kubeconfig)
    assert rollouts.settle(api, "web") == {"a": 3, "b": 3, "c": 0}
    assert live(plane, "report")["detached"] == []

    before = {each["metadata"]["name"] for each in api.list("Pod")}
    scheduler(rebalance={"enabled": True, "settleSeconds": 1, "trialSeconds": 1})
    eventually(lambda: rollouts.per_zone(api, api.list("Pod")) == zones["web"])
    moved = before - {each["metadata"]["name"] for each in api.list("Pod")}
    assert {f"default/{name}" for name in moved} == {each["pod"] for each in outcome["removed"]}
    assert len(moved) == 2
