"""`simulate --fail-zone`, and what `--lose-zone` and `--drain` say beside their answer."""

from tests import objects as o
from tests.cli.commands import answer, replicas
from tests.cli.test_simulate import after, daemon_set, removed

NODES = o.zones({"a": 1, "b": 1, "c": 1})
STRICT = {"topologySpreadConstraints": [o.spread({"app": "web"})]}
NINE = "a1 b1 c1 " * 3


def test_a_failed_zone_still_counts_for_a_hard_constraint():
    cluster = [NODES, replicas("web", NINE, **STRICT)]
    outcome = answer("simulate", "--fail-zone", "a", on=cluster)
    assert after(outcome) == {"b": 3, "c": 3}
    assert len(outcome["pending"]) == 3
    assert set(removed(outcome).values()) == {"ZoneFailed"}

    lost = answer("simulate", "--lose-zone", "a", on=cluster)
    assert lost["pending"] == []
    assert "default/web: 3 pods would not run, against 0 here" in lost["notes"][0]


def test_a_lost_zone_has_no_note_where_an_outage_would_end_alike():
    assert answer("simulate", "--lose-zone", "a", on=[NODES, replicas("web", NINE)])["notes"] == []


def test_what_is_not_replaced_in_an_outage():
    for_ever = [o.toleration("node.kubernetes.io/unreachable", effect="NoExecute")]
    cluster = [
        NODES,
        o.pod("db-0", owner=o.stateful_set("db"), on="a1"),
        o.pod("logs-1", owner=daemon_set("logs"), on="a1"),
        replicas("patient", "a1", tolerations=for_ever),
        replicas("web", "a1", tolerations=[for_ever[0] | {"tolerationSeconds": 30}]),
    ]
    outcome = answer("simulate", "--fail-zone", "a", on=cluster)
    assert list(removed(outcome)) == ["db-0", "web-1-0"]
    assert {each["pod"]: each["message"].partition(":")[0] for each in outcome["pending"]} == {
        "default/db-0": "Not created",
        "default/patient-1-0": "Not replaced",
    }
    assert len(outcome["placed"]) == 1


def test_a_replacement_that_is_bound_to_a_dead_node_does_not_count_as_running():
    any_taint = [{"operator": "Exists", "effect": "NoSchedule"}]
    cluster = [NODES, replicas("web", "a1", tolerations=any_taint, nodeSelector={o.ZONE: "a"})]
    outcome = answer("simulate", "--fail-zone", "a", on=cluster)
    assert outcome["placed"] == []
    assert outcome["pending"][0]["message"].startswith("Not running")


def test_nothing_is_evicted_when_every_node_fails():
    outcome = answer("simulate", "--fail-zone", "a", on=[NODES[0], replicas("web", "a1 a1")])
    assert (outcome["removed"], len(outcome["pending"])) == ([], 2)


def test_a_budget_with_the_empty_selector_covers_its_namespace():
    everything = o.disruption_budget("all", None, maxUnavailable=0)
    elsewhere = o.disruption_budget("other", None, "other", maxUnavailable=0)
    cluster = [NODES, replicas("web", "a1"), everything, elsewhere]
    [note] = answer("simulate", "--drain", "a1", on=cluster)["notes"]
    assert "default/all allows no disruption" in note


def test_a_pod_with_two_budgets_cannot_be_drained():
    budgets = [o.disruption_budget(name, {"app": "web"}, maxUnavailable=1) for name in "xy"]
    [note] = answer("simulate", "--drain", "a1", on=[NODES, replicas("web", "a1"), budgets])[
        "notes"
    ]
    assert "More than one PodDisruptionBudget" in note
