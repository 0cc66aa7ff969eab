"""Freed room goes to the most important pod that waits for it."""

from unittest.mock import patch

import pytest

from spread_scheduler.scheduling import precedence
from spread_scheduler.scheduling.queue import FUTILE_RUN
from tests.objects import ZONE, anti_affinity, node, pod, pod_affinity, term
from tests.scheduling.driver import Driver, outline

DB = {"app": "db"}
LOW = pod("low", cpu="2")


def patient(name, priority=10, cpu="2", **fields):
    return pod(name, cpu=cpu, priority=priority, preemptionPolicy="Never", **fields)


@pytest.mark.parametrize("blocker_on", ["a", "b"])
def test_a_pod_that_was_just_retried_gets_the_room_before_a_newcomer(blocker_on):
    other, blocker = pod("other", on="a", cpu="2"), pod("blocker", DB, on=blocker_on)
    high = patient("high", affinity=anti_affinity(term(DB, ZONE)))
    driver = Driver(node("a", "z", cpu="2"), node("b", "z", cpu="1"), other, blocker, high)
    driver.run(5)
    driver.delete(other)
    assert outline(driver.run(0.05)) == ["Unschedulable high"]
    driver.delete(blocker)
    driver.apply(LOW)
    assert driver.binds(5) == {"high": "a"}


def test_a_newcomer_overtakes_hopeless_pods_but_not_the_one_among_them_that_fits():
    hopeless = [patient(f"large-{n}", 20, cpu=f"{3000 + n}m") for n in range(10 * FUTILE_RUN)]
    blocker = pod("blocker", on="a", cpu="2")
    driver = Driver(node("a", cpu="2"), blocker, hopeless, patient("second", 5), patient("first"))
    driver.run(5)
    driver.delete(blocker)
    driver.apply(LOW, pod("small"))
    turns = outline(driver.run())
    assert [turn for turn in turns if "Bind" in turn] == ["Bind first", "Bind small"]
    assert turns.index("Bind small") < 3 * FUTILE_RUN


def test_a_pod_in_the_middle_of_its_search_gets_room_that_comes_free():
    nodes = [node(f"n{n}", cpu="2") for n in range(2000)]
    running = [pod(f"r{n}", on=f"n{n}", cpu="2") for n in range(2000)]
    driver = Driver(nodes, running, pod("urgent", cpu="2", priority=10))
    driver.tick = 0.01
    assert [driver.scheduler.step() for _ in range(3)] == [None] * 3
    driver.delete(running[0])
    driver.apply(LOW)
    assert outline(driver.run(5)) == ["Bind urgent", "Unschedulable low"]


def test_giving_way_is_no_attempt():
    blocker = pod("blocker", on="a", cpu="4")
    driver = Driver(node("a", cpu="4"), blocker, patient("high"))
    driver.run()
    driver.apply(node("tiny", cpu="1"))
    driver.run()
    driver.delete(blocker)
    driver.apply(LOW)
    high, low = driver.run()
    assert (high.attempt.pod.name, low.attempt.entry.attempts) == ("high", 1)


def test_many_kinds_of_hopeless_pod_cost_a_placement_a_bounded_effort():
    lonely = [patient(f"p{n}", affinity=pod_affinity(term({"app": str(n)}))) for n in range(200)]
    driver = Driver(node("a"), lonely)
    driver.run(5)
    driver.apply(node("b"), LOW)
    with patch.object(precedence, "run_predicates", wraps=precedence.run_predicates) as asked:
        assert outline(driver.run()).index("Bind low") == FUTILE_RUN
    assert asked.call_count == precedence.MOST_ASKED


def test_a_pod_whose_affinity_an_arrival_meets_gets_the_room_before_the_next_newcomer():
    high = patient("high", affinity=pod_affinity(term(DB)))
    driver = Driver(node("a", cpu="4"), node("tiny", cpu="100m"), high)
    driver.run(1)
    driver.apply(pod("x", on="tiny"))
    assert outline(driver.run(0.05)) == ["Unschedulable high"]
    driver.apply(pod("y", on="tiny"), pod("db", DB, cpu="1"), LOW)
    assert driver.binds(5) == {"db": "a", "high": "a"}
