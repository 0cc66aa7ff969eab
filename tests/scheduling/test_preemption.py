from collections import Counter

import pytest

from spread_scheduler.scheduling.preemption import preempt
from tests.objects import disruption_budget, node, pod, pods, replica_set, uid_of, zones
from tests.scheduling.driver import Driver
from tests.situations import algorithm, cluster_of, decide, explained, parsed

URGENT = pod("urgent", cpu="2", priority=10)
NODES = [node("a", cpu="2"), node("b", cpu="2")]
GUARDED = {"app": "guarded"}


def running(name, priority, cpu="2", labels=None, started=1, **fields):
    """On the node that its name starts with."""
    status = {"startTime": f"2030-01-0{started}T00:00:00Z"}
    return pod(name, labels, on=name[0], cpu=cpu, priority=priority, status=status, **fields)


@pytest.mark.parametrize(
    ("pods", "victims"),
    [
        pytest.param([running("a", 10), running("b", 11)], [], id="none is lower"),
        pytest.param([running("a", 2), running("b", 1)], ["b"], id="the lowest"),
        pytest.param(
            [running("a", 2), running("b1", 1, "1"), running("b2", 1, "1")],
            ["b1", "b2"],
            id="lower before fewer",
        ),
        pytest.param(
            [running("a1", -1, "1"), running("a2", -1, "1"), running("b", -1)], ["b"], id="fewest"
        ),
        pytest.param([running("a", 1), running("b", 1, started=2)], ["b"], id="the youngest"),
        pytest.param([running("a", 1, labels=GUARDED), running("b", 9)], ["b"], id="budget spared"),
        pytest.param(
            [running("a", 1, labels=GUARDED), running("b", 10)], ["a"], id="budget broken"
        ),
    ],
)
def test_the_victims_that_do_the_least_harm(pods, victims):
    cluster = cluster_of(NODES, disruption_budget("budget", GUARDED), pods)
    assert [victim.name for victim in explained(URGENT, cluster).victims] == victims


@pytest.mark.parametrize(
    ("fields", "settings"), [({"preemptionPolicy": "Never"}, {}), ({}, {"preemption": False})]
)
def test_preemption_can_be_turned_off(fields, settings):
    cluster = cluster_of(NODES[0], running("a", 1))
    told = explained(pod("urgent", cpu="2", priority=10, **fields), cluster, **settings)
    assert (told.nominated, told.victims) == (None, [])


def test_no_more_pods_go_while_the_first_victims_are_leaving():
    leaving = running("a", 2, terminating=True)
    cluster = cluster_of(NODES, leaving, running("b", 1), URGENT)
    cluster.nominate(uid_of(URGENT), "a")
    cluster.victims.add(uid_of(leaving))
    told = explained(URGENT, cluster)
    assert (told.nominated, told.victims) == ("a", [])


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(lambda cluster: cluster.delete(NODES[0]), id="the node goes"),
        pytest.param(lambda cluster: cluster.delete(running("a", 1)), id="the victim goes"),
        pytest.param(lambda cluster: cluster.apply(running("a2", 20, "1")), id="the room is taken"),
    ],
)
def test_a_search_that_the_cluster_overtakes_names_no_victim(meanwhile):
    cluster = cluster_of(NODES, running("a", 1), running("b", 2))
    search = preempt(parsed(URGENT), decide(URGENT, cluster), algorithm(cluster))
    assert next(search) is None
    meanwhile(cluster)
    *_, result = search
    assert (result.outdated, result.victims) == (True, [])


@pytest.mark.parametrize("nodes_a_zone", [3, 150])
def test_replicas_that_preempt_are_spread_where_the_harm_is_equal(nodes_a_zone):
    nodes = zones(dict.fromkeys("abc", nodes_a_zone), cpu="2")
    names = [each["metadata"]["name"] for each in nodes]
    filling = [pod(name, on=name, cpu="2") for name in names]
    driver = Driver(nodes, filling, pods(6, "web", owner=replica_set("web"), cpu="2", priority=10))
    nominated = Counter(action.preemption.node[0] for action in driver.run(1))
    assert nominated == {"a": 2, "b": 2, "c": 2}
