"""A node that has just failed a workload is its last choice, for a while."""

from itertools import count

import pytest

from spread_scheduler.cache.failures import REMEMBERED
from spread_scheduler.model.pod import AVOIDED_NODES
from spread_scheduler.scheduling.scheduler import TIDY_INTERVAL
from tests.cli.commands import answer, replicas
from tests.objects import node, pod, replica_set, zones
from tests.scheduling.driver import Driver
from tests.situations import cluster_of, scores

WEB, NODES = replica_set("web"), [node("a"), node("b"), node("c")]
REFUSED = {"phase": "Failed", "reason": "UnexpectedAdmissionError"}
NUMBERS = count()


def replica(driver, owner=WEB, **fields):
    built = pod(f"p{next(NUMBERS)}", owner=owner, **fields)
    built["metadata"]["creationTimestamp"] = driver.timestamp()
    return built


def next_choice(driver, owner=WEB):
    driver.apply(new := replica(driver, owner))
    chosen = driver.next().placement.node
    driver.delete(new)
    return chosen


@pytest.mark.parametrize(
    ("fields", "chosen"),
    [
        ({"status": REFUSED}, "b"),
        ({"status": {"phase": "Failed", "reason": "Evicted"}}, "b"),
        ({"status": {"phase": "Failed"}}, "b"),
        ({"status": {"phase": "Failed", "containerStatuses": [{"name": "crashed"}]}}, "a"),
        ({"status": {"phase": "Failed", "reason": "DeadlineExceeded"}}, "a"),
        ({"status": {"phase": "Failed"}, "terminating": True}, "a"),
        ({"status": {"phase": "Succeeded"}}, "a"),
    ],
)
def test_only_a_failure_that_is_the_nodes_doing_counts(fields, chosen):
    driver = Driver(NODES)
    driver.apply(failed := replica(driver, on="a", **fields))
    driver.delete(failed)
    assert (next_choice(driver), next_choice(driver, replica_set("other"))) == (chosen, "a")


def test_a_node_is_avoided_for_a_minute_and_twice_as_long_each_time():
    driver, tried = Driver(NODES), []
    for minute in range(64):
        if next_choice(driver) == "a":
            tried.append(minute)
            driver.apply(replica(driver, on="a", status=REFUSED))
        driver.run(60)
    assert tried[:6] == [0, 1, 3, 7, 15, 31]


def test_failures_are_forgotten():
    driver = Driver(NODES)
    driver.apply(replica(driver, on="a", status=REFUSED))
    driver.run(REMEMBERED + 2 * TIDY_INTERVAL)
    assert not driver.cluster.failures._times


def test_a_pod_whose_binds_are_refused_tries_each_node_and_is_never_left_without_one():
    driver, tried = Driver(NODES), []
    driver.apply(replica(driver, owner=None))
    for bind in driver.actions(10):
        tried.append(bind.placement.node)
        driver.scheduler.bind_refused(bind)
    assert tried == ["a", "b", "c", "a"]


def test_a_pod_whose_volumes_time_out_tries_each_node_before_the_first_again():
    driver, tried = Driver(NODES), []
    driver.apply(replica(driver))
    for _ in range(5):
        tried.append((bind := driver.next(within=10)).placement.node)
        driver.run(600)
        driver.scheduler.bind_refused(bind)
    assert tried == ["a", "b", "c", "a", "b"]


def test_a_nominated_node_is_no_exception():
    driver = Driver(NODES)
    driver.apply(replica(driver, status={"nominatedNodeName": "c"}))
    driver.scheduler.bind_refused(first := driver.next())
    assert (first.placement.node, driver.next(within=1).placement.node) == ("c", "a")


def test_a_weight_of_zero_turns_it_off():
    driver = Driver(NODES, weights={"RecentFailures": 0})
    driver.apply(replica(driver, on="a", status=REFUSED))
    assert next_choice(driver) == "a"


def test_evenness_that_it_costs_is_reported():
    driver = Driver(zones({"a": 1, "b": 1}))
    driver.apply(
        replica(driver, on="a1", status=REFUSED), replica(driver, on="b1"), replica(driver)
    )
    note = dict(driver.next().placement.warnings)["UnevenSpread"]
    assert "zone a has 0. The cause is that nodes which have just failed" in note


def test_explain_knows_from_a_failed_pod_in_a_dump():
    driver = Driver()
    failed, new = replica(driver, on="a", status=REFUSED), replica(driver)
    [told] = answer("explain", on=[NODES, new, failed])["items"]
    assert (told["chosen"], told["decidedBy"]) == ("b", ["RecentFailures"])


def test_explain_knows_from_the_annotation_that_the_bind_left():
    driver = Driver(NODES)
    driver.apply(replica(driver))
    driver.scheduler.bind_refused(driver.next())
    annotations = driver.next(within=1).placement.annotations
    assert annotations[AVOIDED_NODES] == "a"
    bound = replica(driver, on="b", annotations=annotations)
    assert scores("RecentFailures", bound, cluster_of(NODES, bound)) == {"a": 0, "b": 100, "c": 100}


def test_an_eviction_counts_from_when_it_happened_and_not_from_the_pods_start():
    driver = Driver(NODES)
    driver.apply(old := replica(driver, on="a", status={"startTime": driver.timestamp()}))
    driver.run(600)
    evicted = {"type": "DisruptionTarget", "lastTransitionTime": driver.timestamp()}
    old["status"] |= {"phase": "Failed", "reason": "Evicted", "conditions": [evicted]}
    driver.apply(old)
    assert next_choice(driver) == "b"


def test_a_failure_long_ago_keeps_no_move_off_its_node():
    def created(day, *pods):
        for each in pods:
            each["metadata"]["creationTimestamp"] = f"2020-01-{day:02}T00:00:00Z"
        return pods

    *web, failed = replicas("web", "a1 a1 a1 b1 b1 b1 c1")
    failed["status"] = REFUSED
    cluster = [zones({"a": 1, "b": 1, "c": 1}), created(1, *web), created(2, failed)]
    assert answer("report", on=cluster)["items"][0]["rebalancing"]["mends"]
