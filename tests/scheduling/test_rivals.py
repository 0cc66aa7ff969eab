import pytest

from spread_scheduler.scheduling.rivals import MOST_COMPARED, RECENT_SECONDS, Rivals
from tests.objects import (
    anti_affinity,
    container,
    host_port,
    mounts,
    node,
    pod,
    pod_affinity,
    pods,
    spread,
    term,
)
from tests.situations import cluster_of, parsed

WEB, DB = {"app": "web"}, {"app": "db"}


def is_contested(ours, *theirs, at=0, then=()):
    """With our pod reserved on a node that has 8 cores. `then` are noted `at` that time."""
    cluster = cluster_of(node("n", cpu="8"), ours)
    cluster.reserve(parsed(ours), "n", None, ())
    rivals = Rivals(cluster)
    for rival in theirs:
        rivals.note(parsed(rival), 0)
    for rival in then:
        rivals.note(parsed(rival), at)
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


def test_a_pod_is_a_rival_until_a_moment_after_it_has_been_tried():
    def counts_later(**state):
        large, small = pod("large", cpu="4", **state), pod("small", cpu="1m")
        return is_contested(pod("ours", cpu="6"), large, at=RECENT_SECONDS, then=[small])

    failed = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    assert counts_later()
    assert not counts_later(nodeName="elsewhere")
    assert not counts_later(status={"conditions": [failed]})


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
        (pod("a", affinity=pod_affinity(term(WEB))), pod("b", WEB), True),
        (on_port("a", 80), on_port("b", 80), True),
        (on_port("a", 80), on_port("b", 81), False),
        (pod("a", volumes=mounts("x")), pod("b", volumes=mounts("y")), True),
        (pod("a", volumes=mounts("x")), pod("b"), False),
    ],
)
def test_a_hard_rule_of_either_pod_contests_a_node_with_room(one, other, contested):
    assert is_contested(one, other) == is_contested(other, one) == contested


def test_with_too_much_to_compare_a_bind_is_contested():
    assert is_contested(pod("ours"), *pods(MOST_COMPARED + 1, "theirs"))
    terms = [term({"app": f"app-{number}"}) for number in range(MOST_COMPARED // 10)]
    picky = pod("ours", affinity=anti_affinity(*terms))
    assert is_contested(picky, *pods(10, "theirs"))
    assert not is_contested(picky, *pods(5, "theirs"))
