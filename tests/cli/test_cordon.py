"""What `simulate --cordon` says of a drain that starts the replacements first."""

import pytest

from tests import objects as o
from tests.cli.commands import answer, refusal, replicas, text
from tests.cli.test_simulate import after

NODES = o.zones({"a": 2, "b": 1, "c": 1}, cpu="4")
ZONE_A = f"{o.ZONE}=a"


def surges(outcome):
    return [(each["target"], each["obstacle"]) for each in outcome["surges"]]


def test_a_zones_pods_go_evenly_to_the_others():
    outcome = answer("simulate", "--cordon", ZONE_A, on=[NODES, replicas("web", "a1 a2 b1 c1")])
    assert sorted(surges(outcome)) == [("b1", None), ("c1", None)]
    assert after(outcome) == {"a": 0, "b": 2, "c": 2}


def test_room_is_used_up_and_the_rest_are_evicted_first():
    cluster = [NODES, replicas("web", "a1 a1 a2 b1 c1", cpu="2")]
    outcome = answer("simulate", "--cordon", ZONE_A, on=cluster)
    *_, (target, why) = surges(outcome)
    assert (target, why.startswith("a replacement fits nowhere")) == (None, True)
    assert (len(outcome["placed"]), len(outcome["pending"])) == (2, 1)


def test_a_replacement_must_fit_beside_the_pod_that_still_runs():
    apart = {"labelSelector": o.match({"app": "web"}), "topologyKey": o.ZONE}
    rule = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    cluster = [NODES, replicas("web", "a1 b1 c1", affinity=rule)]
    outcome = answer("simulate", "--cordon", "a1", on=cluster)
    assert "anti-affinity" in surges(outcome)[0][1]
    assert [each["node"] for each in outcome["placed"]] == ["a2"]


@pytest.mark.parametrize(
    ("budget", "is_drained"), [({"minAvailable": 1}, True), ({"maxUnavailable": 0}, False)]
)
def test_only_a_budget_that_means_never_blocks_one_replica(budget, is_drained):
    cluster = [NODES, replicas("web", "a1"), o.disruption_budget("web", {"app": "web"}, **budget)]
    shown = text("simulate", "--cordon", "node/a1", on=cluster)
    assert ("Replaced first" in shown, "would wait" not in shown) == (is_drained, is_drained)


@pytest.mark.parametrize(
    ("given", "words"), [("d1", "no node 'd1'"), ("pool=x", "no node with the label 'pool=x'")]
)
def test_what_names_no_node_is_refused(given, words):
    assert words in refusal("simulate", "--cordon", given, on=[NODES])
