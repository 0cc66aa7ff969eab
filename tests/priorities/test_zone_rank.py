import pytest

from spread_scheduler.model.pod import DELETION_COST, SPREAD_SELECTORS, ZONE_RANK
from tests.objects import pod, pods, replica_set, stateful_set, uid_of, zones
from tests.situations import cluster_of, decide, explained, parsed, place

WEB = replica_set("web")
NODES = zones({"a": 1, "b": 1, "c": 1})


def written(replica, cluster, **settings):
    return decide(replica, cluster, **settings).annotations


def ranked(zone, rank):
    annotations = {ZONE_RANK: str(11 + rank), DELETION_COST: str(-11 - rank)}
    return pod(f"{zone}-{rank}", owner=WEB, on=f"{zone}1", annotations=annotations)


def test_each_zone_hands_out_ranks_from_11_and_the_cost_falls_as_they_grow():
    cluster = cluster_of(NODES)
    for replica in pods(7, "web", owner=WEB):
        place(replica, cluster)
    held = sorted((p.node_name[0], p.rank - 11) for p in cluster.placed.values())
    assert held == [("a", 0), ("a", 1), ("a", 2), ("b", 0), ("b", 1), ("c", 0), ("c", 1)]
    assert written(pod("p", owner=WEB), cluster) == {ZONE_RANK: "13", DELETION_COST: "-13"}


def test_a_gap_in_the_ranks_is_filled_even_in_the_busiest_zone():
    first = ranked("a", 0)
    cluster = cluster_of(NODES, first, ranked("a", 1), ranked("b", 0), ranked("c", 0))
    cluster.apply(pod("busy", on="a1", cpu="7"))
    cluster.delete(first)
    placement = decide(pod("replacement", owner=WEB), cluster)
    assert (placement.node, placement.rank, placement.decided_by) == ("a1", 11, ["ZoneRank"])
    assert decide(pod("replacement", owner=WEB), cluster, evenScaleDown=False).node == "b1"


def test_a_bound_pod_is_explained_with_the_ranks_that_placed_it():
    first = ranked("a", 0)
    cluster = cluster_of(NODES, first, ranked("a", 1), ranked("b", 0), ranked("c", 0))
    cluster.apply(pod("busy", on="a1", cpu="7"))
    assert explained(first, cluster).chosen == "a1"
    assert uid_of(first) in cluster.placed


@pytest.mark.parametrize(
    ("fields", "settings"),
    [
        ({"owner": WEB, "annotations": {DELETION_COST: "5"}}, {}),
        ({"owner": WEB, "annotations": {SPREAD_SELECTORS: "none"}}, {}),
        ({"owner": WEB}, {"evenScaleDown": False}),
        ({"owner": stateful_set("db")}, {}),
        ({}, {}),
    ],
)
def test_pods_that_get_no_rank(fields, settings):
    assert written(pod("p", **fields), cluster_of(NODES), **settings) == {}


def test_a_cost_that_came_after_the_decision_is_not_overwritten():
    placement = decide(pod("p", owner=WEB), cluster_of(NODES))
    since = parsed(pod("p", owner=WEB, annotations={DELETION_COST: "100"}))
    assert placement.rank is not None
    assert placement.as_of(since).annotations == {}
