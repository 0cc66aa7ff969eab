import pytest

from tests import objects as o
from tests.cli.commands import answer, invoke, refusal, replicas, text

NODES = o.zones({"a": 1, "b": 1})


def explained(*arguments, on):
    return [item["pod"] for item in answer("explain", *arguments, on=on)["items"]]


def test_json_has_every_node_with_its_reasons_or_its_scores():
    cluster = [o.node("n1", cpu="1"), o.node("n2"), o.pod("web-1", cpu="2")]
    [item] = answer("explain", on=cluster)["items"]
    refused, fitting = item.pop("nodes")
    assert item == {
        "pod": "default/web-1",
        "chosen": "n2",
        "decidedBy": [],
        "message": "",
        "waits": None,
        "addedConstraint": None,
        "boundTo": None,
        "gated": False,
        "noLeader": None,
        "levels": [{"key": o.HOST, "counts": {"n1": 0, "n2": 0}, "skew": 0}],
        "nominated": None,
        "victims": [],
        "notices": [],
    }
    assert refused == {"name": "n1", "fits": False, "reasons": ["Insufficient cpu"], "scores": {}}
    assert (fitting["fits"], fitting["scores"]["SelectorSpread"]) == (True, 100)


def test_with_no_name_it_takes_the_unbound_pods_of_any_scheduler():
    cluster = [
        NODES,
        o.pod("bound", on="a1"),
        o.pod("done", status={"phase": "Failed"}),
        o.pod("theirs", {"app": "x"}, schedulerName="default-scheduler"),
        o.pod("ours", namespace="shop"),
    ]
    assert explained(on=cluster) == ["default/theirs", "shop/ours"]
    assert explained("-n=shop", on=cluster) == ["shop/ours"]
    assert explained("-l", "app=x", on=cluster) == ["default/theirs"]


def test_with_nothing_to_explain_it_says_so():
    assert explained(on=[NODES]) == []
    assert "No unbound pod" in invoke("explain", on=[NODES]).stderr


def test_a_name_must_lead_to_one_pod():
    cluster = [NODES, o.pod("p", namespace="x"), o.pod("p", namespace="y")]
    assert explained("x/p", on=cluster) == explained("p", "-n", "x", on=cluster) == ["x/p"]
    assert refusal("explain", "p", on=cluster) == "po/p is in several namespaces (x, y); give -n"
    assert refusal("explain", "deploy/p", on=cluster).startswith("there is no Deployment 'p'")


def test_a_workload_stands_for_its_pods():
    cluster = [NODES, replicas("web", "a1 a1"), replicas("api", "b1")]
    items = answer("explain", "deploy/web", on=cluster)["items"]
    assert [(item["boundTo"], item["chosen"]) for item in items] == [("a1", "b1")] * 2
    assert "default/web-1-0  a1     b1" in text("explain", "rs/web-1", on=cluster)


def test_a_workload_without_pods_is_explained_from_its_template():
    database = o.stateful_set("db", claims=[o.claim("data", "disk")])
    cluster = [NODES, database, o.storage_class("disk", "kubernetes.io/no-provisioner")]
    [item] = answer("explain", "sts/db", on=[cluster, o.volume("v", "disk", zone="b")])["items"]
    assert (item["pod"], item["chosen"]) == ("default/db-0", "b1")


@pytest.mark.parametrize(
    ("pod", "words"),
    [
        (o.pod("p", schedulingGates=[{"name": "a.io/wait"}]), "It is gated"),
        (o.pod("p", cpu="8", priority=5), "It would preempt default/low on n."),
        (o.pod("p", annotations={"spread-scheduler/spread-selectors": "x"}), "InvalidAnnotation"),
        (o.pod("p", schedulerName="other"), "Its scheduler is other"),
    ],
)
def test_the_table_says_what_else_bears_on_the_pod(pod, words):
    assert words in text("explain", on=[o.node("n"), o.pod("low", on="n", cpu="1"), pod])


def test_the_table_is_short_for_5000_nodes_and_many_replicas():
    nodes = o.zones({"a": 2000, "b": 2000}) + o.zones({"c": 1000}, cpu="1")
    waiting = o.pods(50, "web", {"app": "web"}, owner=o.replica_set("web"), cpu="2")
    waiting[0]["spec"]["nodeName"] = "a1"
    lines = text("explain", on=[nodes, waiting]).splitlines()
    assert len(lines) < 16
    assert "would go to b1, decided by ZoneBalance" in lines[0]
    assert "and 45 more" in lines[1]
    assert any(line.split()[:3] == ["a10", "a", "0"] for line in lines)
    assert lines[-1].split()[:3] == ["1,000", "Insufficient", "cpu"]


def test_several_workloads_without_pods_each_get_an_answer():
    cluster = [NODES, o.stateful_set("db"), o.stateful_set("queue")]
    assert explained("sts/db", "sts/queue", on=cluster) == ["default/db-0", "default/queue-0"]


def test_long_node_names_do_not_widen_the_table():
    nodes = [o.node(f"ip-10-0-0-{n}.eu-west-1.compute.internal") for n in range(5)]
    last = text("explain", on=[nodes, o.pod("p", cpu="9")]).splitlines()[-1]
    assert last.endswith("cpu  ip-10-0-0-0.eu-west-1.compute.internal and 4 more")
