from spread_scheduler.reporting import survival
from tests import objects as o
from tests.cli.commands import answer, invoke, refusal, replicas, text

NODES = o.zones({"a": 2, "b": 1, "c": 1}, cpu="4")


def worst(*arguments, on):
    return {item["name"]: item for item in answer("survive", *arguments, on=on)["items"]}


def test_each_figure_has_the_domain_that_is_worst_for_it():
    cluster = [
        NODES,
        replicas("web", "a1 a2 b1 c1"),
        replicas("big", "a1 b1", cpu="3", nodeSelector={o.ZONE: "a"})[0],
        replicas("strict", "a1 b1 b1 c1", topologySpreadConstraints=[o.spread({"app": "strict"})]),
        o.pod("db-0", owner=o.stateful_set("db"), on="c1"),
        o.disruption_budget("web", {"app": "web"}, maxUnavailable=1),
    ]
    found = worst(on=cluster)
    assert found["web"]["lost"] == {"pods": 2, "domain": "a", "share": 0.5}
    assert found["web"]["brokenBudgets"] == [{"name": "default/web", "pods": 1, "domain": "a"}]
    assert found["web"]["noRoom"] == {"pods": 0, "domain": None, "message": ""}
    assert (found["big"]["noRoom"]["pods"], found["big"]["noRoom"]["domain"]) == (1, "a")
    assert (found["strict"]["noRoom"]["pods"], found["strict"]["noRoom"]["domain"]) == (2, "b")
    assert "topology spread" in found["strict"]["noRoom"]["message"]
    assert found["db"]["notReplaced"] == {"pods": 1, "domain": "c"}
    assert "PodDisruptionBudget default/web is 1 pod short" in text("survive", on=cluster)

    by_host = worst("deploy/web", "--level", "host", on=cluster)
    assert (by_host["web"]["lost"]["share"], by_host["web"]["atRisk"]) == (0.25, False)
    assert list(by_host) == ["web"]


def test_each_outage_starts_from_the_same_cluster_and_agrees_with_simulate():
    cluster = [NODES, replicas("web", "a1 a2 b1 b1 c1", cpu="2"), replicas("api", "a1 c1", cpu="1")]
    stranded = {}
    for zone in "abc":
        for each in answer("simulate", "--fail-zone", zone, on=cluster)["pending"]:
            name = each["pod"].removeprefix("default/").partition("-")[0]
            stranded.setdefault(name, dict.fromkeys("abc", 0))[zone] += 1
    assert stranded
    for name, item in worst(on=cluster).items():
        assert item["noRoom"]["pods"] == max(stranded.get(name, {"": 0}).values())


def test_other_namespaces_compete_for_the_room():
    nodes = o.zones({"a": 1, "b": 1}, cpu="2")
    web = replicas("web", "a1", cpu="2")
    assert worst("-n", "default", on=[nodes, web])["web"]["noRoom"]["pods"] == 0
    first = replicas("api", "b1", namespace="other", cpu="1")
    assert worst("-n", "default", on=[nodes, web, first])["web"]["noRoom"]["pods"] == 1


def test_unready_pods_are_no_help():
    pods = replicas("web", "a1 b1")
    pods[1]["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
    web = worst(on=[NODES, pods])["web"]
    assert (web["ready"], web["lost"]["share"], web["atRisk"]) == (1, 1, True)


def test_pods_on_a_node_that_is_down_already_are_not_ready():
    dead = o.node("d1", "d", taints=[o.taint("node.kubernetes.io/unreachable")])
    web = worst(on=[NODES, dead, replicas("web", "a1 d1")])["web"]
    assert (web["ready"], web["lost"]["share"]) == (1, 1)


def test_the_replacements_for_a_node_that_is_down_already_take_their_room_first():
    up = o.zones({"a": 1, "b": 1, "c": 1}, cpu="1")
    dead = o.node("d1", "d", cpu="9", taints=[o.taint("node.kubernetes.io/unreachable")])

    def no_room(hosts):
        found = worst(on=[up, dead, replicas("web", hosts, cpu="1")])["web"]["noRoom"]
        return found["pods"], found["domain"]

    assert no_room("a1 b1") == (0, None)
    assert no_room("a1 b1 d1") == (1, "a")
    assert no_room("a1 b1 d1 d1") == (2, "a")


def test_a_pod_that_is_stranded_already_counts_once_in_every_outage():
    dead = o.node("d1", "d", taints=[o.taint("node.kubernetes.io/unreachable")])
    db = [o.pod(f"db-{n}", owner=o.stateful_set("db"), on=on) for n, on in enumerate(["d1", "c1"])]
    for_ever = [{"operator": "Exists"}]
    cluster = [NODES, dead, db, replicas("web", "d1", tolerations=for_ever)]
    found = worst(on=cluster)
    assert found["db"]["notReplaced"] == {"pods": 2, "domain": "c"}
    assert found["web"]["notReplaced"] == {"pods": 1, "domain": "d"}


def test_past_the_limit_only_the_workloads_own_domains_fail(monkeypatch):
    monkeypatch.setattr(survival, "MAX_DOMAINS", 2)
    cluster = [NODES, replicas("web", "a1 a2"), replicas("api", "b1")]
    assert "3 domains" in refusal("survive", "--level", "host", on=cluster)
    assert worst("deploy/web", "--level", "host", on=cluster)["web"]["lost"]["share"] == 0.5


def test_a_workloads_own_level_is_failed_or_pointed_out():
    def cluster(*zones):
        nodes = [o.node(f"n{n}", z, labels={"rack": f"r{n // 2}"}) for n, z in enumerate(zones)]
        return [
            nodes,
            replicas("web", "n0 n1", annotations={"spread-scheduler/spread-over": "rack"}),
        ]

    web = worst(on=cluster(None, None, None, None))["web"]
    assert (web["level"], web["atRisk"]) == ("rack", True)
    assert "--level rack" in invoke("survive", on=cluster(*"abab")).stderr


def test_pods_on_nodes_without_the_label_are_pointed_out():
    remarks = invoke("survive", on=[NODES, o.node("stray"), replicas("web", "a1 stray")]).stderr
    assert "fail together: default/web-1-1." in " ".join(remarks.split())
