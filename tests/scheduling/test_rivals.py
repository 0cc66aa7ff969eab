import pytest

from spread_scheduler.scheduling.rivals import MOST_COMPARED, RECENT_SECONDS, Rivals
from tests.objects import (
    anti_affinity,
    container,
    host_port,
    mounts,
    node,
    pod,
    pods,
    spread,
    term,
)
from tests.situations import cluster_of, parsed

WEB, DB = {"app": "web"}, {"app": "db"}


def is_contested(ours, *theirs, at=0):
    """With our pod reserved on a node that has 8 cores."""
    cluster = cluster_of(node("n", cpu="8"), ours)
    cluster.reserve(parsed(ours), "n", None, ())
    rivals = Rivals(cluster)
    for rival in theirs:
        rivals.note(parsed(rival), 0)
    return rivals.contest(parsed(ours), "n", at)


def on_port(name, port):
    return pod(name, containers=[container(ports=[host_port(port)])])


def test_a_full_node_is_contested_only_while_another_scheduler_is_active():
    ours, theirs = pod("ours", cpu="8"), pod("theirs", cpu="1")
    assert is_contested(ours, theirs)
    assert not is_contested(ours)
    assert not is_contested(ours, theirs, at=RECENT_SECONDS)


@pytest.mark.parametrize(
    ("rivals", "contested"),
    [
        ([pod("fits", cpu="2")], False),
        ([pod("too-large", cpu="2001m")], True),
        ([pod("other-resource", memory="1000Gi")], False),
        (pods(10, "few", cpu="1"), False),
        (pods(11, "many", cpu="1"), True),
        ([*pods(9, "small", cpu="1m"), pod("large", cpu="2")], True),
    ],
)
def test_a_node_is_nearly_full_without_room_for_the_largest_fifth_of_the_rivals(rivals, contested):
    assert is_contested(pod("ours", cpu="6"), *rivals) == contested


def test_a_pod_that_waited_and_was_bound_is_one_rival():
    assert not is_contested(pod("ours", cpu="7"), *[pod("theirs", cpu="1")] * 10)


@pytest.mark.parametrize(
    ("one", "other", "contested"),
    [
        (pod("a", affinity=anti_affinity(term(WEB))), pod("b", WEB), True),
        (pod("a", affinity=anti_affinity(term(WEB))), pod("b", DB), False),
        (pod("a", affinity=anti_affinity(term(WEB))), pod("b", WEB, namespace="other"), False),
        (pod("a", affinity=anti_affinity(preferred=[(1, term(WEB))])), pod("b", WEB), False),
        (pod("a", topologySpreadConstraints=[spread(WEB)]), pod("b", WEB), True),
        (pod("a", topologySpreadConstraints=[spread(WEB)]), pod("b", DB), False),
        (on_port("a", 80), on_port("b", 80), True),
        (on_port("a", 80), on_port("b", 81), False),
        (pod("a", volumes=mounts("x")), pod("b", volumes=mounts("y")), True),
        (pod("a", volumes=mounts("x")), pod("b"), False),
    ],
)
def test_a_hard_rule_of_either_pod_contests_a_node_with_room(one, other, contested):
    assert is_contested(one, other) == is_contested(other, one) == contested


def test_with_too_many_rivals_to_compare_every_bind_is_contested_for_a_while():
    crowd = pods(MOST_COMPARED + 1, "theirs")
    assert is_contested(pod("ours"), *crowd)
    assert not is_contested(pod("ours"), *crowd, at=RECENT_SECONDS)
