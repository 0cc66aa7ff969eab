import pytest

from tests import objects as o
from tests.cli.commands import answer, invoke, level, refusal, replicas, text, zones

NODES = o.zones({"a": 2, "b": 1})


def items(*arguments, on):
    return answer("report", *arguments, on=on)["items"]


def test_workloads_come_worst_first_with_what_a_loss_would_take():
    worst, best = items(on=[NODES, replicas("api", "a1 b1"), replicas("web", "a1 a1 a2 b1")])
    assert worst == {
        "namespace": "default",
        "kind": "Deployment",
        "name": "web",
        "owner": "ReplicaSet/web-1",
        "owners": ["Deployment/web"],
        "wanted": 4,
        "replicas": 4,
        "hottestPod": None,
        "nodeLoss": 0.5,
        "ready": 4,
        "level": o.ZONE,
        "levels": [
            {"key": o.ZONE, "counts": {"a": 3, "b": 1}, "skew": 2},
            {"key": o.HOST, "counts": {"a1": 2, "a2": 1, "b1": 1}, "skew": 1},
        ],
        "remarks": [],
        "rebalancing": {"mends": True, "moves": 1, "whyNot": ""},
        "command": "kubectl rollout restart -n default deployment/web",
        "cure": "Run: kubectl rollout restart -n default deployment/web",
    }
    assert (best["name"], best["cure"]) == ("api", "")


def test_only_zones_that_a_workload_could_run_in_count():
    cluster = [NODES, o.node("gpu", "c", taints=[o.taint("gpu")])]
    [item] = items(on=[cluster, replicas("web", "a1 a2", nodeSelector={o.ZONE: "a"})])
    assert level(item) == ({"a": 2}, 0)


def test_daemon_sets_and_bare_pods_are_not_workloads():
    daemon = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "logs"}}
    assert items(on=[NODES, o.pod("logs-1", owner=daemon, on="a1"), o.pod("p", on="a1")]) == []


def test_a_selector_picks_whole_workloads_whatever_their_pods_roles():
    database = o.stateful_set("db")
    pods = [
        o.pod(f"db-{i}", {"role": role}, owner=database, on=node)
        for i, (role, node) in enumerate([("primary", "a1"), ("replica", "b1")])
    ]
    cluster = [NODES, pods, replicas("web", "a1")]
    assert [zones(item) for item in items("-l", "role=primary", on=cluster)] == [{"a": 1, "b": 1}]
    assert [item["name"] for item in items("deploy/web", on=cluster)] == ["web"]


ZONAL = [o.claim("data", volumeName="v"), o.volume("v", zone="a")]
PREFERS_A = o.node_affinity(preferred=[(1, o.node_term(o.expression(o.ZONE, "In", "a")))])


@pytest.mark.parametrize(
    ("rest", "spec", "words"),
    [
        ([o.node("b1", "b")], {"schedulerName": "x"}, "Set schedulerName: spread-scheduler"),
        (
            [o.node("b1", "b", cpu="1")],
            {"cpu": "2"},
            "zone b fits it: 1 Insufficient cpu. Add room",
        ),
        ([o.node("b1", "b", unschedulable=True)], {}, "Uncordon b1 first. Run"),
        ([o.node("b1", "b"), ZONAL], {"volumes": o.mounts("data")}, "Its volumes tie each pod"),
        ([o.node("b1", "b")], {"volumes": o.mounts("data")}, "If its volumes are zonal"),
        (
            [o.node("a2", "a"), o.node("b1", "b")],
            {"affinity": PREFERS_A},
            "outrank spreading; annotate",
        ),
    ],
)
def test_the_cure_fits_the_cause(rest, spec, words):
    [item] = items(on=[o.node("a1", "a"), rest, replicas("web", "a1 a1", **spec)])
    assert words in item["cure"]


def test_anti_affinity_by_host_is_named_where_it_costs_the_zones():
    apart = o.anti_affinity(preferred=[(100, o.term({"app": "web"}))])
    web = replicas("web", "a1 a2 a3 b1", affinity=apart)
    [item] = items(on=[o.zones({"a": 3, "b": 1}), web])
    assert "anti-affinity by node comes first; annotate" in item["cure"]


def test_a_revision_on_its_way_out_needs_no_cure():
    [new] = replicas("web", "b1", revision="2")
    new["metadata"]["creationTimestamp"] = "2030-01-01T00:00:00Z"
    shown = text("report", on=[NODES, replicas("web", "a1 a2"), new])
    assert "deploy/web (1)" in shown
    assert "let the rollout finish" in shown


@pytest.mark.parametrize(("limit", "status"), [(1, 1), (2, 0)])
def test_max_skew_sets_the_exit_status(limit, status):
    result = invoke("report", "--max-skew", limit, on=[NODES, replicas("web", "a1 a2")])
    assert result.exit_code == status
    assert "2 ▇▇" in result.stdout


def test_a_dump_without_nodes_cannot_pass_for_even():
    assert "no nodes" in refusal("report", "--max-skew", 1, on=[replicas("web", "a1 a2")])
