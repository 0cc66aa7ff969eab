"""What `simulate --rebalance` and `report` say of moves."""

import pytest

from tests import objects as o
from tests.cli.commands import answer, dump, invoke, replicas, text
from tests.cli.test_simulate import after, removed

NODES = o.zones({"a": 1, "b": 1, "c": 1})
LOPSIDED = "a1 b1 " * 6


def forecast(*cluster):
    return answer("report", on=cluster)["items"][0]["rebalancing"]


def test_a_returned_zone_gets_its_share_with_the_fewest_moves():
    cluster = [NODES, replicas("web", LOPSIDED)]
    outcome = answer("simulate", "--rebalance", on=cluster)
    assert after(outcome) == {"a": 4, "b": 4, "c": 4}
    assert list(removed(outcome).values()) == ["Rebalanced"] * 4
    assert [each["node"] for each in outcome["placed"]] == ["c1"] * 4
    assert "Rebalancing, if turned on, would even it out in 4 moves." in text("report", on=cluster)


def test_it_goes_after_the_other_changes(tmp_path):
    (tmp_path / "zone.json").write_text(dump(NODES[2]))
    budget = o.disruption_budget("web", {"app": "web"}, minAvailable=5)
    cluster = [NODES[:2], o.deployment("web", 6), budget]
    outcome = answer("simulate", "--rebalance", "--apply", tmp_path, on=cluster)
    assert after(outcome) == {"a": 2, "b": 2, "c": 2}


def test_scarce_room_goes_to_the_workload_that_has_most_to_lose():
    nodes = [NODES[:2], o.node("c1", "c", cpu="1")]
    cluster = [
        nodes,
        replicas("api", "a1 a1 b1 b1", cpu="1"),
        replicas("web", "a1 a1 a1 b1", cpu="1"),
    ]
    outcome = answer("simulate", "--rebalance", on=cluster)
    assert after(outcome) == {"a": 2, "b": 1, "c": 1}
    assert outcome["notes"][0].startswith(
        "Rebalancing leaves default/api uneven. No node in zone c"
    )
    assert invoke("simulate", "--rebalance", "--max-skew", 1, on=cluster).exit_code == 1


BY_HASH = {"podSelector": o.match({"pod-template-hash": "1"})}


@pytest.mark.parametrize(
    ("rest", "spec", "why"),
    [
        ([], {"schedulerName": "other"}, "Only the pods of spread-scheduler"),
        ([], {"annotations": {"spread-scheduler/rebalance": "never"}}, "never"),
        ([], {"status": {"conditions": []}}, "Not all of its pods are Ready"),
        ([o.disruption_budget("all", None, maxUnavailable=0)], {}, "allows no disruption"),
        ([o.deployment("web", 12, fields={"strategy": {"type": "Recreate"}})], {}, "Recreate"),
        ([o.manifest("NetworkPolicy", "n", "default", spec=BY_HASH)], {}, "NetworkPolicy"),
    ],
)
def test_both_say_why_a_workload_would_stay_uneven(rest, spec, why):
    cluster = [NODES, rest, replicas("web", LOPSIDED, **spec)]
    found = forecast(*cluster)
    assert (found["mends"], found["moves"]) == (False, 0)
    assert why in found["whyNot"]
    outcome = answer("simulate", "--rebalance", on=cluster)
    assert outcome["removed"] == []
    assert outcome["notes"] == [f"Rebalancing leaves default/web uneven. {found['whyNot']}"]


def test_a_zone_that_is_too_small_is_filled_and_no_more():
    found = forecast(NODES[:2], o.node("c1", "c", cpu="1"), replicas("web", LOPSIDED, cpu="500m"))
    assert (found["mends"], found["moves"]) == (False, 2)
    assert "Insufficient cpu" in found["whyNot"]


@pytest.mark.parametrize(("updated", "mends"), [(0, False), (2, True)])
def test_a_stateful_set_with_pods_of_an_older_template_is_promised_no_move(updated, mends):
    status = {"replicas": 2, "updatedReplicas": updated}
    owner = o.stateful_set("db", 2, fields={"updateStrategy": {"type": "OnDelete"}})
    evict = {"spread-scheduler/rebalance": "evict"}
    pods = [
        o.pod(f"db-{i}", {"app": "db"}, owner=owner, on="a1", annotations=evict) for i in (0, 1)
    ]
    assert forecast(NODES, owner | {"status": status}, pods)["mends"] == mends


def dumped(**status):
    """A Deployment of 12 and its ReplicaSet, with the statuses that a cluster gives them."""
    deployment = o.deployment("web", 12) | {"status": {"replicas": 12, "updatedReplicas": 12}}
    replica_set = o.replica_set("web-1", 12, {"app": "web", "pod-template-hash": "1"})
    owners = o.pod("x", owner=deployment)["metadata"]["ownerReferences"]
    replica_set["metadata"]["ownerReferences"] = owners
    return [deployment, replica_set | {"status": {"replicas": 12} | status}]


def test_a_move_waits_for_a_busy_controller_as_it_does_in_a_cluster():
    pods = replicas("web", LOPSIDED)
    assert forecast(NODES, dumped(), pods)["mends"]
    assert "rolled out or scaled" in forecast(NODES, dumped(replicas=13), pods)["whyNot"]


def test_it_goes_after_a_scaling():
    cluster = [NODES, dumped(), replicas("web", LOPSIDED)]
    outcome = answer("simulate", "--rebalance", "--scale", "deploy/web=9", on=cluster)
    assert after(outcome) == {"a": 3, "b": 3, "c": 3}
