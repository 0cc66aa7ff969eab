import pytest

from spread_scheduler.cache.events import ClusterEvent
from tests import objects as o
from tests.objects import ZONE, anti_affinity, node, pod, pods, term, uid_of, zones
from tests.situations import cluster_of, decide, fitting, place

WEB, DB = {"app": "web"}, {"app": "db"}


def nominated(name, node_name, labels=None, **fields):
    return pod(name, labels, status={"nominatedNodeName": node_name}, **fields)


def test_a_burst_fills_every_node_exactly():
    cluster = cluster_of(node("a1", cpu="2"), node("b1", cpu="3"))
    hosts = [place(each, cluster) for each in pods(7, "p", cpu="1")]
    assert [hosts.count(name) for name in ("a1", "b1", None)] == [2, 3, 2]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("resourceClaims", [{"name": "gpu"}]),
        ("schedulingGroup", {"podGroupName": "workers"}),
        ("workloadRef", {"name": "training", "podGroup": "workers"}),
    ],
)
def test_a_pod_that_needs_what_is_not_built_is_sent_to_the_default_scheduler(field, value):
    failure = decide(pod("p", **{field: value}), cluster_of(node("a1")))
    assert failure.unsupported
    assert field in failure.message
    assert "default scheduler" in failure.message


def test_the_nominated_node_is_taken_without_scoring():
    preemptor = nominated("preemptor", "a2")
    placement = decide(preemptor, cluster_of(zones({"a": 2}), pod("busy", on="a2"), preemptor))
    assert (placement.node, placement.decided_by) == ("a2", ["NominatedNode"])


@pytest.mark.parametrize(("priority", "nodes"), [(4, []), (5, []), (6, ["a1"])])
def test_a_nomination_keeps_its_room_from_all_but_higher_priorities(priority, nodes):
    cluster = cluster_of(node("a1", cpu="2"), nominated("preemptor", "a1", cpu="2", priority=5))
    assert fitting(pod("p", cpu="1", priority=priority), cluster) == nodes


def test_a_nominated_pod_counts_on_its_own_node_only():
    rivals = nominated("db", "a1", DB), nominated("bystander", "a2")
    cluster = cluster_of(zones({"a": 2}), rivals)
    assert fitting(pod("p", affinity=anti_affinity(term(DB, ZONE))), cluster) == ["a2"]


def test_a_pod_waits_for_a_nominated_pod_to_be_relabelled():
    cluster = cluster_of(node("a1"), nominated("rival", "a1", DB))
    waiting = pod("p", affinity=anti_affinity(term(DB)))
    failure = decide(waiting, cluster)
    assert cluster.apply(nominated("rival", "a1", WEB)) & failure.wakes_on
    assert fitting(waiting, cluster) == ["a1"]


def test_a_pod_waits_for_a_neighbour_that_has_its_volume_attached():
    limit = {"drivers": [{"name": "csi.example.com", "allocatable": {"count": 0}}]}
    storage = o.manifest("CSINode", "a1", spec=limit), o.storage_class("s"), o.claim("data", "s")
    cluster = cluster_of(node("a1"), storage)
    waiting = pod("p", volumes=o.mounts("data"))
    failure = decide(waiting, cluster)
    assert cluster.apply(pod("neighbour", on="a1", volumes=o.mounts("data"))) & failure.wakes_on
    assert fitting(waiting, cluster) == ["a1"]


@pytest.mark.parametrize(
    "end",
    [
        pytest.param(lambda cluster, first: cluster.release(uid_of(first)), id="released"),
        pytest.param(lambda cluster, first: cluster.delete(first), id="deleted"),
        pytest.param(lambda cluster, _: cluster.apply(pod("first", on="a1")), id="bound by hand"),
    ],
)
def test_a_volume_is_promised_to_one_pod_until_its_reservation_ends(end):
    local = o.storage_class("local", "kubernetes.io/no-provisioner")
    only = o.volume("only", "local") | {"status": {"phase": "Available"}}
    cluster = cluster_of(node("a1"), local, only, o.claim("one", "local"), o.claim("two", "local"))
    first, second = pod("first", volumes=o.mounts("one")), pod("second", volumes=o.mounts("two"))
    assert place(first, cluster) == "a1"
    failure = decide(second, cluster)
    assert end(cluster, first) & failure.wakes_on
    assert place(second, cluster) == "a1"


def test_pods_that_share_an_unbound_claim_follow_the_first():
    cluster = cluster_of(zones({"a": 1, "b": 1}), o.storage_class("s"), o.claim("data", "s"))
    assert [place(p, cluster) for p in pods(2, "p", volumes=o.mounts("data"))] == ["a1", "a1"]


@pytest.mark.parametrize(
    ("fields", "wakes_on"),
    [
        ({"cpu": "8"}, ClusterEvent.NODES | ClusterEvent.DEPARTURE),
        ({"nodeSelector": DB}, ClusterEvent.NODES),
    ],
)
def test_a_plain_pod_sleeps_through_changes_that_cannot_help(fields, wakes_on):
    cluster = cluster_of(node("a1", cpu="8"), pod("busy", on="a1", cpu="1"))
    assert decide(pod("p", **fields), cluster).wakes_on == wakes_on
