"""What the operator tells users: events, the pod's condition, log lines and errors at start."""

import pytest

from spread_scheduler.sandbox.rollouts import roll_out, settle
from tests.cluster.observe import bound, events_of, eventually, eventually_passes, node_of, refused
from tests.objects import (
    anti_affinity,
    deployment,
    node,
    pod,
    service,
    taint,
    term,
    zones,
)

WEB = {"app": "web"}
TERMS = "spread-scheduler/anti-affinity-terms"
AVOIDS_DB_AND_CACHE = anti_affinity(term({"app": "db"}), term({"app": "cache"}))


def first_event(api, name, reason):
    return eventually(lambda: events_of(api, name, reason))[0]


def test_a_bound_pod_gets_a_scheduled_event(api, scheduler):
    scheduler()
    _, created = api.create(node("n"), pod("p"))

    event = first_event(api, "p", "Scheduled")

    assert (event["type"], event["note"]) == ("Normal", "Successfully assigned default/p to n")
    assert event["reportingController"] == "spread-scheduler"
    assert event["regarding"]["uid"] == created["metadata"]["uid"]


def test_a_pod_that_fits_nowhere_is_told_why_in_kube_schedulers_words(api, scheduler):
    api.create(
        zones({"a": 2}, cpu="1"),
        node("cordoned", unschedulable=True),
        node("tainted", taints=[taint("gpu")]),
        pod("p", cpu="2"),
    )

    scheduler()

    condition, event = refused(api, "p"), first_event(api, "p", "FailedScheduling")
    assert condition["reason"] == "Unschedulable"
    assert condition["lastTransitionTime"]
    assert condition["message"].startswith(
        "0/4 nodes are available: 1 node(s) had untolerated taint(s), "
        "1 node(s) were unschedulable, 2 Insufficient cpu."
    )
    assert (event["type"], event["note"]) == ("Warning", condition["message"])


def test_repeated_refusals_fold_into_a_series(api, scheduler):
    api.create(node("n"), pod("p", nodeSelector={"disk": "ssd"}))
    scheduler()
    first_event(api, "p", "FailedScheduling")

    for disk in ("hdd", "tape", "none"):
        api.patch("Node", "n", {"metadata": {"labels": {"disk": disk}}})

    def is_a_series():
        [event] = events_of(api, "p", "FailedScheduling")
        assert event.get("series", {}).get("count", 1) >= 2

    eventually_passes(is_a_series)


def test_each_decision_is_one_log_line(api, scheduler):
    api.create(zones({"a": 1, "b": 1}), service("web"), pod("old", WEB, on="a1"))
    operator = scheduler()

    api.create(pod("new", WEB), pod("big", cpu="99"))

    line = operator.wait_for("scheduled")
    assert (line["pod"], line["node"], line["attempt"]) == ("default/new", "b1", 1)
    assert line["duration"] > 0
    assert line["decidedBy"] == ["ZoneBalance"]
    assert line["siblingsPerZone"] == {"a": 1, "b": 0}
    refusal = operator.wait_for("unschedulable")
    assert (refusal["pod"], refusal["attempt"]) == ("default/big", 1)
    assert len(operator.logged("scheduled")) == 1
    assert all(text.startswith("{") for text in operator.output().splitlines())


def test_a_node_that_breaks_one_term_is_a_last_resort_with_a_warning(api, scheduler):
    api.create(node("with-db"), pod("db", {"app": "db"}, on="with-db"), node("clear", pods=1))
    scheduler()

    api.create(pod("first", affinity=AVOIDS_DB_AND_CACHE))
    assert bound(api, "first") == "clear"
    api.create(pod("second", affinity=AVOIDS_DB_AND_CACHE))
    assert bound(api, "second") == "with-db"

    warning = first_event(api, "second", "AntiAffinityRelaxed")
    assert warning["type"] == "Warning"
    assert TERMS in warning["note"]
    assert not events_of(api, "first", "AntiAffinityRelaxed")


@pytest.mark.parametrize(
    ("settings", "annotations"), [({"antiAffinityTerms": "any"}, None), ({}, {TERMS: "any"})]
)
def test_any_refuses_a_node_that_breaks_one_term(api, scheduler, settings, annotations):
    api.create(node("n"), pod("db", {"app": "db"}, on="n"))
    scheduler(**settings)

    api.create(pod("p", annotations=annotations, affinity=AVOIDS_DB_AND_CACHE))

    assert "didn't match pod anti-affinity rules" in refused(api, "p")["message"]


def test_a_bad_annotation_gets_a_warning_and_the_cautious_choice(api, scheduler):
    api.create(node("n"), pod("db", {"app": "db"}, on="n"))
    scheduler()

    api.create(pod("p", annotations={TERMS: "al"}, affinity=AVOIDS_DB_AND_CACHE))

    warning = first_event(api, "p", "InvalidAnnotation")
    assert warning["type"] == "Warning"
    assert TERMS in warning["note"]
    assert "didn't match pod anti-affinity rules" in refused(api, "p")["message"]


def test_a_bad_annotation_does_not_keep_a_pod_from_being_bound(api, scheduler):
    scheduler()

    api.create(node("n"), pod("p", annotations={"spread-scheduler/spread-selectors": "\x1b[31m"}))

    assert bound(api, "p") == "n"
    assert "\x1b" not in first_event(api, "p", "InvalidAnnotation")["note"]


def test_an_uneven_bind_names_the_zone_that_had_no_room_and_why(api, scheduler, kubelet):
    api.create(node("n1", "roomy"), node("n2", "cramped", cpu="1"))
    scheduler()

    api.create(deployment("web", 4, cpu="1"))

    assert settle(api, "web") == {"cramped": 1, "roomy": 3}
    [warning] = eventually(lambda: events_of(api, reason="UnevenSpread"))
    assert warning["type"] == "Warning"
    assert "cramped" in warning["note"]
    assert "Insufficient cpu" in warning["note"]


def test_a_rollout_stuck_on_its_own_anti_affinity_is_told_both_cures(api, scheduler, kubelet):
    scheduler()
    one_a_host = anti_affinity(term(WEB))
    api.create(zones({"a": 1, "b": 1, "c": 1}), deployment("web", 3, affinity=one_a_host))
    settle(api, "web")

    roll_out(api, "web", 2)

    note = first_event(api, None, "FailedScheduling")["note"]
    assert "maxUnavailable" in note
    assert "matchLabelKeys" in note
    cure = {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}
    api.patch("Deployment", "web", {"spec": cure})
    assert settle(api, "web") == {"a": 1, "b": 1, "c": 1}


@pytest.mark.since("1.34")
def test_a_pod_with_a_resource_claim_waits_without_calling_for_more_nodes(api, scheduler):
    scheduler()

    api.create(node("n"), pod("p", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}]))

    assert refused(api, "p")["reason"] != "Unschedulable"
    note = first_event(api, "p", "FailedScheduling")["note"]
    assert "resource claims" in note.replace("resourceClaims", "resource claims")
    assert "default scheduler" in note.replace("-", " ")
    assert node_of(api, "p") is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"spreadSelector": "any"}, ["spreadSelector", "allowed", "spreadSelectors"]),
        ({"antiAffinityTerms": "some"}, ["antiAffinityTerms", "all or any"]),
        ({"weights": {"ZoneBalance": -1}}, ["weights", "ZoneBalance", "from 0"]),
    ],
)
def test_a_wrong_setting_stops_the_start_with_one_line(scheduler, settings, words):
    operator = scheduler(until=None, **settings)

    assert operator.wait() == 2
    [line] = operator.output().splitlines()
    assert [word for word in words if word not in line] == []


def test_a_missing_kubeconfig_stops_the_start_with_one_line(scheduler, tmp_path):
    operator = scheduler(until=None, kubeconfig=tmp_path / "absent")

    assert operator.wait() == 2
    [line] = operator.output().splitlines()
    assert str(tmp_path / "absent") in line
