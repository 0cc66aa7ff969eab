"""What a change or a decision costs does not grow with what it leaves untouched."""

import pytest

from tests.counting import counting_lines
from tests.objects import (
    anti_affinity,
    container,
    host_port,
    node,
    pod,
    pods,
    replica_set,
    spread,
    taint,
    term,
)
from tests.scheduling.driver import Driver

WEB = {"app": "web"}
REPLICA = {"labels": WEB, "owner": replica_set("web")}


def nodes(count):
    return [node(f"n{n}", f"z{n % 3}") for n in range(count)]


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda driver: driver.apply(node("new", "z0")), id="joins"),
        pytest.param(lambda driver: driver.delete(node("spare")), id="leaves"),
        pytest.param(lambda driver: driver.apply(node("n0", "z0", labels=WEB)), id="is relabelled"),
        pytest.param(
            lambda driver: driver.apply(node("n0", "z0", taints=[taint("t")])), id="is tainted"
        ),
    ],
)
def test_a_nodes_change_walks_neither_the_nodes_nor_the_replicas(change):
    def work(size):
        driver = Driver(
            nodes(size), node("spare", "z0", unschedulable=True), pods(size // 2, "web", **REPLICA)
        )
        driver.binds()
        rows = driver.cluster.nodes.size
        with counting_lines() as counted:
            change(driver)
            driver.apply(pod("next", **REPLICA))
            assert driver.binds()
        assert driver.cluster.nodes.size == rows, "the table grew, which does walk the nodes"
        return counted.lines

    work(28)  # Python fills caches of its own the first time
    assert work(300) < 1.1 * work(28)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"affinity": anti_affinity(term(WEB))},
        {"topologySpreadConstraints": [spread(WEB, max_skew=5)]},
        {"containers": [container(ports=[host_port(80)])]},
    ],
    ids=lambda fields: next(iter(fields), "plain"),
)
def test_a_decision_does_not_walk_the_nominated_pods(fields):
    def work(count):
        theirs = [
            pod(
                f"p{n}", WEB, schedulerName="other", status={"nominatedNodeName": f"n{n}"}, **fields
            )
            for n in range(count)
        ]
        driver = Driver(nodes(300), theirs, pod("first", WEB, **fields))
        driver.binds()
        driver.apply(pod("next", WEB, **fields))
        with counting_lines() as counted:
            assert driver.binds()
        return counted.lines

    assert work(200) < 1.1 * work(2)
