"""Small cases that schedulers have got wrong."""

import pytest

from tests.objects import anti_affinity, container, host_port, node, pod, spread, term, zones
from tests.situations import cluster_of, decide, fitting, place

WEB = {"app": "web"}


def test_a_pod_stops_repelling_once_it_is_deleted():
    hermit = pod("hermit", on="a1", affinity=anti_affinity(term(WEB)))
    cluster = cluster_of(node("a1"), hermit)
    failure = decide(pod("web", WEB), cluster)
    assert cluster.delete(hermit) & failure.wakes_on
    assert place(pod("web", WEB), cluster) == "a1"


def test_a_terminating_pod_does_not_count_as_spread():
    def replica(name, **fields):
        return pod(name, WEB, topologySpreadConstraints=[spread(WEB)], **fields)

    nodes = zones({"a": 1, "b": 1}), node("c1", "c", unschedulable=True)
    running = replica("a", on="a1"), replica("b", on="b1"), replica("c", on="c1", terminating=True)
    assert decide(replica("replacement"), cluster_of(nodes, running)).message == (
        "0/3 nodes are available: 1 node(s) were unschedulable, "
        "2 node(s) didn't match pod topology spread constraints."
    )


@pytest.mark.parametrize(
    "fields", [{"initContainers": [container(cpu="3")]}, {"cpu": "3", "terminating": True}]
)
def test_init_containers_and_terminating_pods_hold_their_cpu(fields):
    cluster = cluster_of(node("a1", cpu="4"), pod("running", on="a1", **fields))
    assert fitting(pod("new", cpu="2"), cluster) == []
    assert fitting(pod("new", cpu="1"), cluster) == ["a1"]


@pytest.mark.parametrize(
    ("second", "node_name"),
    [
        (host_port(80, "10.0.0.2"), "a1"),
        (host_port(80, "10.0.0.1", "UDP"), "a1"),
        (host_port(80, "10.0.0.1"), None),
        (host_port(80), None),
    ],
)
def test_a_host_port_is_taken_for_its_address_and_protocol_only(second, node_name):
    cluster = cluster_of(node("a1"))
    place(pod("first", containers=[container(ports=[host_port(80, "10.0.0.1")])]), cluster)
    assert place(pod("second", containers=[container(ports=[second])]), cluster) == node_name
