"""A verdict for each workload and zone, counted against the replicas that are wanted."""

from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import objects as o
from tests.cli.commands import answer, invoke, refusal, replicas, text

NODES = o.zones({"a": 1, "b": 1, "c": 1})
UNREACHABLE = [o.taint("node.kubernetes.io/unreachable")]
C_IS_DOWN = [o.zones({"a": 1, "b": 1}), o.node("c1", "c", taints=UNREACHABLE)]
UNREADY = {"conditions": [{"type": "Ready", "status": "False"}]}


def members(nodes, quorum=None, name="db", **spec):
    annotations = None if quorum is None else {"spread-scheduler/quorum": quorum}
    owner = o.stateful_set(name)
    return [
        o.pod(f"{name}-{n}", {"app": name}, owner=owner, on=node, annotations=annotations, **spec)
        for n, node in enumerate(nodes.split())
    ]


def stored(obj):
    """As a dump has it, and not as a manifest that has yet to be applied."""
    obj["metadata"] |= {"uid": o.uid_of(obj), "resourceVersion": "1"}
    return obj


def item(*cluster, flags=()):
    [found] = answer("survive", *flags, on=cluster)["items"]
    return found


def by_zone(*cluster, field="verdict"):
    return [outage[field] for outage in item(*cluster)["outages"]]


def budget(**spec):
    return o.disruption_budget("web", {"app": "web"}, **spec)


DOWN = [NODES, replicas("web", "a1 a1")]
QUORUM = [NODES, members("a1 a1 b1", "majority")]
BUDGET = [NODES, replicas("web", "a1 a1 b1"), budget(minAvailable=2)]
ROOM = [o.node("a1", "a"), o.zones({"b": 1, "c": 1}, cpu="1"), replicas("web", "a1 b1 c1", cpu="1")]
SAFE = [NODES, members("a1 b1 c1", "majority")]
CASES = {
    "down": DOWN,
    "quorum lost": QUORUM,
    "budget broken": BUDGET,
    "no room to refill": ROOM,
    "survives": SAFE,
}


@pytest.mark.parametrize(("verdict", "cluster"), CASES.items())
def test_each_zone_has_its_own_verdict(verdict, cluster):
    assert by_zone(*cluster) == [verdict, "survives", "survives"]
    found = answer("survive", on=cluster)
    assert (found["items"][0]["verdict"], found["items"][0]["atRisk"]) == (verdict, cluster != SAFE)
    assert +Counter(found["domains"][0]["verdicts"]) == {verdict: 1}
    assert verdict in text("survive", on=cluster).splitlines()[1]


@pytest.mark.parametrize(
    ("gate", "statuses"),
    [
        ("down", [1, 0, 0, 0, 0]),
        ("quorum", [1, 1, 0, 0, 0]),
        ("budget", [1, 1, 1, 0, 0]),
        ("room", [1, 1, 1, 1, 0]),
    ],
)
def test_each_gate_includes_those_before_it(gate, statuses):
    etcd = members("a1 b1 c1", "majority", "etcd")
    results = [invoke("survive", "--fail-on", gate, on=[each, etcd]) for each in CASES.values()]
    assert [result.exit_code for result in results] == statuses


@pytest.mark.parametrize("flags", [("-n", "defualt"), ("-l", "app=bd"), ("sts/bd",)])
def test_the_gate_does_not_pass_on_nothing(flags):
    assert refusal("survive", "--fail-on", "room", *flags, on=SAFE)


def statuses(*cluster, flags=()):
    gates = "down", "quorum", "budget", "room"
    return [invoke("survive", "--fail-on", gate, *flags, on=cluster).exit_code for gate in gates]


def test_no_gate_passes_a_cluster_of_one_zone_unless_a_level_is_chosen():
    db = members("a1 a2 a3", "majority")
    assert statuses(o.zones({"a": 3}), db) == [1] * 4
    assert statuses(o.zones({"a": 3}), o.node("control-plane"), db) == [1] * 4
    assert statuses(o.zones({"a": 3}), db, flags=("--level", "host")) == [0] * 4
    assert statuses([o.node(f"a{n}") for n in "123"], db) == [0] * 4


def test_no_gate_passes_for_a_quorum_that_is_not_known():
    assert statuses(NODES, replicas("web", "a1 a1 b1")) == [0, 2, 0, 0]
    assert statuses(SAFE, members("a1 a1 b1", name="zk")) == [0, 2, 2, 2]
    assert statuses(SAFE, members("a1 a1 b1", "1", name="zk")) == [0] * 4
    assert statuses(SAFE, members("a1 b1 c1", name="zk")) == [0] * 4


FULL = [o.node("a1", "a"), o.zones({"b": 1, "c": 1}, cpu="1")]


def urgent(nodes):
    return replicas("urgent", nodes, cpu="1", priority=1000)


@pytest.mark.parametrize(
    ("victim", "preemptors", "verdict", "left"),
    [
        (replicas("web", "b1 c1", cpu="1"), "a1 a1", "down", 0),
        (members("a1 b1 c1", "majority", "web", cpu="1"), "a1", "quorum lost", 1),
        ([replicas("web", "b1 c1", cpu="1"), budget(minAvailable=2)], "a1", "budget broken", 1),
        (replicas("web", "b1 c1", cpu="1"), "a1", "no room to refill", 1),
    ],
)
def test_a_pod_that_a_replacement_preempts_is_not_left(victim, preemptors, verdict, left):
    outage = item(FULL, victim, urgent(preemptors), flags=("-l", "app=web"))["outages"][0]
    assert (outage["verdict"], outage["left"], outage["preempted"]) == (verdict, left, 2 - left)
    assert "preempted" in outage["cost"]


def test_a_pod_that_is_about_to_be_preempted_is_left_in_no_outage():
    nodes = [o.zones({"a": 1, "b": 1}, cpu="1"), o.node("c1", "c", taints=UNREACHABLE)]
    found = item(nodes, members("a1 b1 c1", "majority", cpu="1"), urgent("c1"), flags=("sts/db",))
    assert (found["now"]["verdict"], found["now"]["left"]) == ("quorum lost", 1)
    # Wherever the urgent pod has landed, the loss of that zone sends it to the last member's node.
    assert [outage["left"] for outage in found["outages"]] == [0, 0, 1]


def test_a_preempted_member_lacks_room_and_not_its_volume():
    db = [members("b1 c1", cpu="1", volumes=o.mounts(f"data-{n}"))[n] for n in (0, 1)]
    outage = item(FULL, db, urgent("a1"), flags=("sts/db",))["outages"][0]
    assert (outage["verdict"], outage["notReplaced"]) == ("no room to refill", 0)


def tied(*owners, **annotations):
    pods = o.flatten(owners)
    for pod in pods:
        pod["metadata"]["labels"]["chart"] = "shop"
        pod["metadata"].setdefault("annotations", {}).update(annotations)
        rule = o.spread({"chart": "shop"}, when="ScheduleAnyway")
        pod["spec"]["topologySpreadConstraints"] = [rule]
    return pods


def test_two_clusters_under_one_rule_each_keep_their_own_quorum():
    both = members("a1 a1 b1", "majority", "zk"), members("b1 c1 c1", "majority", "etcd")
    assert by_zone(NODES, tied(*both)) == ["quorum lost", "survives", "quorum lost"]
    assert by_zone(NODES, tied(*both, **{"spread-scheduler/group-by": "chart"})) == ["survives"] * 3


def test_members_with_a_deployment_each_may_have_a_quorum():
    def monitors(**annotations):
        pods = (replicas(f"mon-{n}", node) for n, node in enumerate(["a1", "a1", "b1"]))
        return tied(*pods, **annotations)

    assert statuses(SAFE, monitors()) == [0, 2, 2, 2]
    services = [o.service(f"mon-{n}") for n in range(3)]
    known = monitors(**{"spread-scheduler/quorum": "majority"})
    assert by_zone(NODES, known, services) == ["quorum lost", "survives", "survives"]


def test_without_its_spec_a_stateful_set_wants_the_ordinals_that_are_missing():
    found = item(NODES, members("a1 x b1 x c1", "majority")[::2])
    assert (found["wanted"], found["verdict"]) == (5, "quorum lost")


def test_the_pods_that_are_not_judged_are_named():
    assert "the pods default/solo." in invoke("survive", on=[SAFE, o.pod("solo", on="a1")]).stderr


def test_owners_with_services_of_their_own_do_not_stand_in_for_each_other():
    pods = tied(replicas("api", "a1 a1"), replicas("web", "b1 c1"))
    cluster = [NODES, pods, o.service("api"), o.service("web")]
    assert by_zone(*cluster) == ["down", "survives", "survives"]
    assert "The Service default/api has no pod." in by_zone(*cluster, field="cost")[0]
    assert "One loss ends the Service default/api" in text("report", on=cluster)
    assert by_zone(*cluster, o.service("all", {"chart": "shop"})) == ["survives"] * 3


def test_a_job_is_never_down_and_so_passes_no_gate_alone():
    cluster = [NODES, o.pod("job-1", owner=o.job("job"), on="a1")]
    assert by_zone(*cluster) == ["survives"] * 3
    assert invoke("survive", "--fail-on", "down", on=cluster).exit_code == 2
    assert invoke("survive", "--fail-on", "room", on=cluster).exit_code == 0


THIRD_MEMBER = {
    "still bound": lambda: members("a1 b1 c1", "majority"),
    "terminating": lambda: [
        *members("a1 b1", "majority"),
        members("x x c1", "majority", terminating=True)[2],
    ],
    "pending": lambda: [
        *members("a1 b1", "majority"),
        o.pod("db-2", owner=o.stateful_set("db"), nodeSelector={o.ZONE: "c"}),
    ],
    "gone": lambda: [*members("a1 b1", "majority"), o.stateful_set("db", 3)],
}


@pytest.mark.parametrize("pods", THIRD_MEMBER.values(), ids=THIRD_MEMBER)
def test_in_an_outage_two_of_three_is_one_loss_from_the_end(pods):
    cluster = [C_IS_DOWN, pods()]
    for command in ("report", "survive"):
        assert " 2/3 " in text(command, on=cluster)
    [row] = answer("report", on=cluster)["items"]
    assert row["remarks"][-1].startswith("One more loss ends its quorum of 2")
    assert by_zone(*cluster)[:2] == ["quorum lost", "quorum lost"]
    assert "Bring back the replica" in by_zone(*cluster, field="remedy")[0]


def test_where_no_quorum_is_known_the_output_says_so():
    cluster = [C_IS_DOWN, members("a1 b1 c1")]
    assert item(*cluster)["quorum"] is None
    result = invoke("survive", "--fail-on", "quorum", on=cluster)
    assert " unknown " in result.stdout
    assert "No quorum is known; if it needs a majority, that is lost." in result.stdout
    assert "down already: zone c." in result.stderr
    assert result.exit_code == 2
    assert "One more loss ends it, if it needs a majority" in text("report", on=cluster)


@pytest.mark.parametrize(
    "web",
    [
        [stored(o.deployment("web", 3))],
        [o.pod("web-1-0", {"app": "web"}, owner=o.replica_set("web"), cpu="999")],
        members("c1", name="web", terminating=True),
    ],
    ids=["no pods", "pending", "terminating"],
)
def test_a_workload_with_nothing_running_is_down_and_not_left_out(web):
    cluster = [C_IS_DOWN, web, replicas("api", "a1 b1")]
    assert invoke("survive", "--fail-on", "down", on=cluster).exit_code == 1
    assert item(*cluster, flags=("-l", "app=web"))["now"]["verdict"] == "down"
    assert [each["name"] for each in answer("report", on=cluster)["notRunning"]] == ["web"]
    assert "did not judge default/web" in invoke("report", "--max-skew", 9, on=cluster).stderr


def test_a_workload_that_is_scaled_to_zero_is_not_down():
    assert item(NODES, stored(o.deployment("web", 0)), members("a1 b1"))["name"] == "db"


def test_only_ready_members_count_towards_a_quorum():
    pods = members("a1 b1 c1", "majority")
    pods[2]["status"] = UNREADY
    assert by_zone(NODES, pods) == ["quorum lost", "quorum lost", "survives"]


def test_a_budget_counts_the_replicas_that_are_wanted():
    pods = [NODES, replicas("web", "a1 b1 c1"), budget(maxUnavailable=1)]
    assert by_zone(*pods, o.deployment("web", 3)) == ["survives"] * 3
    assert by_zone(*pods, o.deployment("web", 4)) == ["budget broken"] * 3


@pytest.mark.parametrize(
    "hash_label", ["pod-template-hash", "rollouts-pod-template-hash"], ids=["Deployment", "Rollout"]
)
def test_revisions_are_judged_together(hash_label):
    pods = [
        o.pod(f"web-{n}", {hash_label: n}, owner=o.replica_set(f"web-{n}"), on=node)
        for n, node in (("1", "a1"), ("2", "b1"))
    ]
    assert by_zone(NODES, pods) == ["survives"] * 3


def test_a_surge_pod_that_has_no_room_is_not_one_that_is_wanted():
    surge = o.pod("new", {"pod-template-hash": "2"}, owner=o.replica_set("web-2"), cpu="999")
    cluster = [NODES, replicas("web", "a1 b1"), surge]
    assert item(*cluster, o.deployment("web", 2))["verdict"] == "survives"
    assert item(*cluster, o.deployment("web", 3))["verdict"] == "no room to refill"


@pytest.mark.parametrize(
    ("value", "needed"), [("majority", 3), (" Majority\n", 3), ("2", 2), ("9", 9)]
)
def test_the_quorum_is_a_majority_or_a_number(value, needed):
    cluster = [NODES, members("a1 a1 b1 b1 c1", value)]
    assert item(*cluster)["quorum"] == {"needed": needed, "members": 5}
    assert "cannot be" not in invoke("survive", on=cluster).stderr


@pytest.mark.parametrize("value", ["", "0", "-1", "51%", "most", "٣", "9" * 5000])
def test_a_wrong_quorum_is_named_and_read_as_a_majority(value):
    result = invoke("survive", "--fail-on", "quorum", on=[NODES, members("a1 a1 b1", value)])
    assert result.exit_code == 1
    assert "sts/db: The annotation spread-scheduler/quorum cannot be" in result.stderr


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ([NODES[:2], members("a1 a1 b1", "majority")], "A majority needs a third."),
        ([NODES, members("a1 a1 b1 c1", "majority")], "Run 5."),
        ([NODES, members("a1 b1", "majority")], "Run 3."),
        ([NODES, members("a1 b1 c1", "3")], "Run 5."),
        ([NODES, replicas("web", "a1")], "it has one replica"),
        ([NODES, replicas("web", "a1 a1", nodeSelector={o.ZONE: "a"})], "only one zone"),
        ([NODES, replicas("web", "a1 b1 c1 " * 2), budget(maxUnavailable=1)], "spare 2"),
    ],
)
def test_where_no_placement_could_help(cluster, words):
    found = item(*cluster)
    assert found["noPlacementHelps"]
    assert found["outages"][0]["remedy"].startswith("No placement could help")
    assert words in found["outages"][0]["remedy"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=2, max_size=4).filter(any), st.integers(1, 6))
def test_no_placement_helps_only_if_none_does(counts, quorum):
    zones = "abcd"[: len(counts)]
    nodes = " ".join(f"{zone}1 " * n for zone, n in zip(zones, counts, strict=True))
    found, total = item(o.zones(dict.fromkeys(zones, 1)), members(nodes, str(quorum))), sum(counts)
    placements = (p for p in product(range(total + 1), repeat=len(zones)) if sum(p) == total)
    assert found["atRisk"] == (total - max(counts) < quorum)
    assert found["noPlacementHelps"] == all(total - max(p) < quorum for p in placements)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"topologySpreadConstraints": [o.spread({"app": "web"})]}, "nodeTaintsPolicy: Honor"),
        ({"affinity": o.anti_affinity(o.term({"app": "web"}, o.ZONE))}, "leaves it no zone"),
        ({"cpu": "3", "memory": "512Mi"}, "room for 1 more pod (3 CPU, 0.5 GiB)"),
    ],
)
def test_the_remedy_for_no_room_fits_the_cause(spec, words):
    nodes = o.zones({"a": 1, "b": 1, "c": 1}, cpu="4")
    assert words in by_zone(nodes, replicas("web", "a1 b1 c1", **spec), field="remedy")[0]


def test_the_constraint_that_the_remedy_gives_does_refill():
    honours = [o.spread({"app": "web"}, nodeTaintsPolicy="Honor")]
    web = replicas("web", "a1 b1 c1", topologySpreadConstraints=honours)
    assert by_zone(NODES, web) == ["survives"] * 3


@pytest.mark.parametrize(
    ("nodes", "spec", "words"),
    [
        ([o.node("a1", "a")], {}, "on one node, a1: one loss takes them all"),
        ([o.node("a1")], {}, "on one node, a1: one loss takes them all"),
        (NODES, {"nodeSelector": {o.HOST: "a1"}}, "on one node, a1: one loss takes them all"),
    ],
)
def test_all_replicas_on_the_only_node_are_not_even(nodes, spec, words):
    cluster = [nodes, replicas("web", "a1 " * 12, **spec)]
    shown = text("report", on=cluster)
    assert words in shown
    assert shown.splitlines()[1].split()[3:].count("-")
    assert invoke("report", "--max-skew", 1, on=cluster).exit_code == 2
    assert invoke("survive", "--fail-on", "down", on=cluster).exit_code == 1


def test_all_replicas_in_the_only_zone_are_pointed_out():
    web = replicas("web", "a1 a2", nodeSelector={o.ZONE: "a"})
    nodes = o.zones({"a": 2, "b": 1})
    assert "One loss takes them all: without zone a" in text("report", on=[nodes, web])
    for command in ("report", "survive"):
        assert "every node is in one zone" in invoke(command, on=[nodes[:2], web]).stderr


def test_nodes_without_a_zone_may_well_fail_together():
    assert item(NODES, o.node("x"), o.node("y"), replicas("web", "x y"))["verdict"] == "down"


def local(distribution="PreferClose", **annotations):
    service = o.service("web")
    service["spec"]["trafficDistribution"] = distribution
    service["metadata"]["annotations"] = annotations
    return service


@pytest.mark.parametrize(
    ("nodes", "now", "without_a"),
    [
        ("a1 " * 4 + "b1 " * 4 + "c1", 3, 2.5),
        ("a1 a1 b1 c1", 1.33, 1),
        ("a1 b1 c1", 1, 1),
        ("a1 b1 b1 b1", 1.67, 1),  # a's pod takes a third, and a quarter of c's third
    ],
)
def test_the_hottest_pod_of_a_service_that_keeps_traffic_in_its_zone(nodes, now, without_a):
    cluster = [NODES, replicas("web", nodes), local()]
    found = item(*cluster)
    assert found["now"]["hottestPod"] == {"load": now, "service": "default/web"}
    assert found["outages"][0]["hottestPod"]["load"] == without_a
    assert f"carries {now} times the mean" in text("report", on=cluster)


@pytest.mark.parametrize(
    "service", [o.service("web"), local(**{"service.kubernetes.io/topology-mode": "Auto"})]
)
def test_other_services_have_no_hottest_pod(service):
    assert item(NODES, replicas("web", "a1 a1 b1"), service)["now"]["hottestPod"] is None


def test_with_many_domains_only_a_workloads_own_are_listed():
    nodes, web = o.zones({"a": 12}), replicas("web", "a2 a2")
    found = answer("survive", on=[nodes, web])
    assert [outage["domain"] for outage in found["items"][0]["outages"]] == ["a2"]
    assert [d["domain"] for d in found["domains"] if d["verdicts"]["down"]] == ["a2"]
    assert sum(d["verdicts"]["survives"] for d in found["domains"]) == 11
    assert text("survive", on=[nodes, web]).splitlines()[1].split()[-2:] == ["down", "a2"]


def test_a_member_that_is_pending_with_no_zone_down_lacks_room():
    third = o.pod("db-2", owner=o.stateful_set("db"), volumes=o.mounts("data"))
    cluster = [NODES, members("a1 b1"), third]
    assert item(*cluster)["now"]["verdict"] == "no room to refill"
    assert "No volume for default/data" in invoke("survive", on=cluster).stderr


@pytest.mark.parametrize(("quorum", "is_offered"), [("2", True), ("3", False)])
def test_no_remedy_takes_a_member_that_the_quorum_needs(quorum, is_offered):
    [row] = answer("report", on=[NODES, members("a1 a1 b1", quorum)])["items"]
    assert (bool(row["command"]), "cannot spare" in row["cure"]) == (is_offered, not is_offered)
