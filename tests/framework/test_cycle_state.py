"""Who a pod's siblings and its group are."""

import pytest

from spread_scheduler.model.pod import SPREAD_SELECTORS
from tests.objects import (
    anti_affinity,
    job,
    pod,
    pods,
    replica_set,
    service,
    stateful_set,
    term,
    zones,
)
from tests.situations import cluster_of, decide, notices, place

WEB = {"app": "web"}
OLD, NEW = WEB | {"rev": "1"}, WEB | {"rev": "2"}
THREE_ZONES = zones({"a": 3, "b": 1, "c": 1})


def mid_rollout():
    running = pods(3, "old", OLD, on="a1"), pod("new", NEW, on="b1")
    return cluster_of(zones({"a": 1, "b": 1}), service("web"), replica_set("r", 1, NEW), *running)


@pytest.mark.parametrize(
    ("setting", "annotation", "siblings"),
    [
        ("all", None, {"a": 0, "b": 1}),
        ("any", None, {"a": 3, "b": 1}),
        ("none", None, {}),
        ("any", "all", {"a": 0, "b": 1}),
        ("all", "any", {"a": 3, "b": 1}),
        ("all", "none", {}),
        ("any", "All", {"a": 0, "b": 1}),
    ],
)
def test_the_old_revision_counts_only_with_any(setting, annotation, siblings):
    replica = pod("p", NEW, annotations=annotation and {SPREAD_SELECTORS: annotation})
    assert decide(replica, mid_rollout(), spreadSelectors=setting).siblings_per_zone == siblings


def test_a_bad_annotation_is_named_with_what_is_allowed():
    assert notices(pod("p", NEW, annotations={SPREAD_SELECTORS: ""}), mid_rollout()) == {
        "InvalidAnnotation": f"The annotation {SPREAD_SELECTORS} cannot be ''; "
        "allowed: all, any, none. Using all."
    }


@pytest.mark.parametrize(
    "fields", [{"terminating": True}, {"status": {"phase": "Succeeded"}}, {"namespace": "other"}]
)
def test_pods_that_are_leaving_or_foreign_are_no_siblings(fields):
    cluster = cluster_of(zones({"a": 1}), service("web"), pod("other", WEB, on="a1", **fields))
    assert decide(pod("p", WEB), cluster).siblings_per_zone == {"a": 0}


def test_siblings_on_a_full_node_still_count():
    nodes = zones({"a": 2, "b": 1}, pods=2)
    cluster = cluster_of(nodes, service("web"), pods(2, "a", WEB, on="a1"), pod("b", WEB, on="b1"))
    assert place(pod("p", WEB), cluster) == "b1"


def test_an_owner_that_the_cache_has_not_seen_still_spreads_its_pods():
    cluster = cluster_of(THREE_ZONES)
    assert [place(p, cluster) for p in pods(3, "p", owner=job("batch"))] == ["a1", "b1", "c1"]


@pytest.mark.parametrize(
    ("key", "value"),
    [("statefulset.kubernetes.io/pod-name", "broker-{}"), ("apps.kubernetes.io/pod-index", "{}")],
)
def test_a_service_for_one_pod_does_not_leave_it_without_siblings(key, value):
    own = [{"app": "broker", key: value.format(index)} for index in range(3)]
    cluster = cluster_of(THREE_ZONES, service("broker"))
    cluster.apply([service(f"broker-{index}", labels) for index, labels in enumerate(own)])
    brokers = [pod(f"broker-{index}", labels) for index, labels in enumerate(own)]
    assert [place(broker, cluster) for broker in brokers[:2]] == ["a1", "b1"]
    assert decide(brokers[2], cluster).siblings_per_zone == {"a": 1, "b": 1, "c": 0}


def test_a_service_makes_one_group_of_separate_stateful_sets():
    cluster = cluster_of(THREE_ZONES, service("db"))
    instances = [pod(name, {"app": "db"}, owner=stateful_set(name)) for name in "xyz"]
    assert [place(instance, cluster) for instance in instances] == ["a1", "b1", "c1"]


def test_the_pods_that_an_anti_affinity_by_host_repels_are_its_group():
    cluster = cluster_of(THREE_ZONES, pod("db", {"app": "db"}, on="a1"))
    setup = pod("setup", owner=job("setup"), affinity=anti_affinity(term({"app": "db"})))
    assert place(setup, cluster) == "b1"
    assert (
        decide(pod("p", affinity=setup["spec"]["affinity"]), cluster, spreadSelectors="none").node
        == "a2"
    )
