"""`explain` and `report` on a live cluster, and on files that should give the same answer."""

import json
import re
import subprocess

import pytest

from spread_scheduler.sandbox.binaries import binary
from tests import objects as o
from tests.cli.commands import ROOT, answer, launch, level
from tests.cluster.observe import eventually, eventually_passes

WEB = {"app": "web", "track": "new"}


def live(plane, *arguments):
    result = launch(*arguments, "-o", "json", env={"KUBECONFIG": str(plane.kubeconfig)})
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def needing(**resources):
    return [{"name": "main", "image": "example.com/app:1", "resources": resources}]


def hand_written():
    """Each waiting pod's answer hangs on one of the API server's defaults."""
    nodes = o.zones({"a": 1, "b": 1, "c": 1}, cpu="4")
    nodes[1]["spec"]["taints"] = [o.taint("node.kubernetes.io/not-ready", effect="NoExecute")]
    for node in nodes:
        del node["status"]["allocatable"]
    listens = [o.container(ports=[{"containerPort": 80}])]
    by_name = {"namespaceSelector": o.match({"kubernetes.io/metadata.name": "default"})}
    on_c = {"nodeSelector": {o.ZONE: "c"}}
    limits = {"limits": [{"type": "Container", "max": {"cpu": 3}}]}
    as_a_whole = o.pod("pod-limits")
    as_a_whole["spec"]["resources"] = {"limits": {"cpu": 3}}
    return [
        nodes,
        o.namespace("limited"),
        o.manifest("LimitRange", "cpu", "limited", spec=limits),
        o.priority_class("high", 100),
        o.priority_class("usual", 10, globalDefault=True, preemptionPolicy="Never"),
        o.manifest(
            "RuntimeClass", "vm", handler="vm", overhead={"podFixed": {"cpu": 1}}, scheduling=on_c
        ),
        o.pod("old", WEB | {"track": "old"}, on="a1", containers=needing(limits={"cpu": 2})),
        o.pod("host", WEB, on="b1", hostNetwork=True, containers=listens),
        o.pod("limits", containers=needing(limits={"cpu": 2.5}, requests={"memory": 1e6})),
        as_a_whole,
        o.pod("ranged", namespace="limited"),
        o.pod("port", hostNetwork=True, containers=listens),
        o.pod("urgent", cpu="3", priorityClassName="high", nodeSelector={o.ZONE: "a"}),
        o.pod("patient", cpu="5"),
        o.pod("sandboxed", cpu="1", runtimeClassName="vm"),
        o.pod(
            "same", WEB, affinity=o.anti_affinity(o.term({"app": "web"}, matchLabelKeys=["track"]))
        ),
        o.pod(
            "other",
            WEB,
            affinity=o.anti_affinity(o.term({"app": "web"}, mismatchLabelKeys=["track"])),
        ),
        o.pod(
            "afar", namespace="limited", cpu="1", affinity=o.pod_affinity(o.term(WEB, **by_name))
        ),
    ]


def documented_kinds():
    page = (ROOT / "docs" / "inputs.md").read_text(encoding="utf-8").replace("\\\n", "")
    return re.search(r"kubectl get -A -o json (\S+)", page)[1]


def decisions(explained):
    """Without what only a live cluster can tell."""
    return [item | {"noLeader": None} for item in explained["items"]]


@pytest.mark.since("1.34")
def test_hand_written_files_and_dumps_give_the_live_answer(plane, api, tmp_path):
    objects = o.flatten(hand_written())
    api.create([obj for obj in objects if obj["kind"] != "Pod"])

    def admission_has_seen_the_classes():
        probe = o.pod("probe", namespace="limited")
        path = "/api/v1/namespaces/limited/pods"
        spec = api.request("POST", path, probe, params={"dryRun": "All"})["spec"]
        assert (spec["priority"], bool(spec["containers"][0]["resources"])) == (10, True)

    eventually_passes(admission_has_seen_the_classes)
    api.create([obj for obj in objects if obj["kind"] == "Pod"])
    expected = decisions(live(plane, "explain", "-A"))
    assert len(expected) == 10
    assert decisions(answer("explain", on=objects)) == expected
    for form in ("json", "yaml"):
        command = [binary("kubectl"), "--kubeconfig", plane.kubeconfig, "--cache-dir", tmp_path]
        command += ["get", documented_kinds(), "-A", "-o", form]
        dumped = subprocess.run(command, check=True, capture_output=True).stdout
        assert decisions(answer("explain", "-f", "-", input=dumped)) == expected

    command = [*command[:5], "cluster-info", "dump", "-A", "--output-directory", tmp_path / "dump"]
    subprocess.run(command, check=True, capture_output=True)
    assert decisions(answer("explain", "-f", tmp_path / "dump")) == expected


def test_a_deployment_without_pods_is_explained_from_its_template(plane, api):
    api.create(o.zones({"a": 1, "b": 1}), o.deployment("web", 0, nodeSelector={o.ZONE: "b"}))
    assert [item["chosen"] for item in live(plane, "explain", "deploy/web")["items"]] == ["b1"]


def grant(api, resource, namespace=None):
    kind, where = ("Role", {"namespace": namespace}) if namespace else ("ClusterRole", {})
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": ["list"]}]
    role, user = {"kind": kind, "name": resource}, {"kind": "User", "name": "tester"}
    api.create(
        o.manifest(kind, resource, rules=rules, **where),
        o.manifest(f"{kind}Binding", resource, roleRef=role, subjects=[user], **where),
    )


@pytest.mark.usefixtures("kubelet")
def test_report_needs_only_to_list_nodes_and_one_namespaces_pods(plane, api):
    api.create(o.zones({"a": 1, "b": 1}), o.deployment("web", 2, on="a1", schedulerName="other"))
    eventually(lambda: len(api.list("Pod")) == 2)
    grant(api, "nodes")
    grant(api, "pods", "default")
    tester = ("--kubeconfig", plane.user_kubeconfig("tester"))

    def is_answered():
        result = launch("report", *tester, "--max-skew", 1, "-o", "json")
        assert result.returncode == 1, result.stderr
        assert level(json.loads(result.stdout)["items"][0])[0] == {"a": 2, "b": 0}
        assert "a full zone may look free" in result.stderr

    eventually_passes(is_answered)
    refused = launch("report", "-A", *tester)
    [line] = refused.stderr.splitlines()
    assert refused.returncode == 2
    assert line.startswith("Error: missing the right to list pods in the whole cluster")


def test_a_throttled_list_is_waited_for(api, proxy):
    api.create(o.node("n"), o.pod("p"))
    proxy.answer(429, "GET /api/v1/pods", retry_after=1)
    [item] = answer("explain", "--kubeconfig", proxy.kubeconfig())["items"]
    assert item["chosen"] == "n"
    assert len(proxy.seen("GET /api/v1/pods")) == 2
