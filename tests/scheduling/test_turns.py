"""Searches for victims, and decisions that are slow, take turns with the other pods."""

from unittest.mock import patch

from spread_scheduler.scheduling.algorithm import Algorithm
from tests.objects import ZONE, anti_affinity, node, pod, pods, term
from tests.scheduling.driver import Driver, outline

DB = {"app": "db"}
NODES = [node(f"n{n}", "z", cpu="2") for n in range(40)]
# Each node looks as if preemption could help, until its own pod is seen not to be the only one.
RUNNING = [pod(f"db-{n}", DB, on=f"n{n}", cpu="1") for n in range(40)]
HOPELESS = pods(
    20,
    "hopeless",
    namespace="loud",
    priority=10,
    affinity=anti_affinity(term(DB, ZONE, namespaces=["default"])),
)


def busy_with_searches():
    driver = Driver(NODES, RUNNING, HOPELESS)
    driver.tick = 0.001
    assert outline([driver.next(within=60)]) == ["Unschedulable hopeless-0"]
    return driver


def test_a_new_pod_waits_for_no_search():
    driver = busy_with_searches()
    driver.apply(pod("bystander"))
    turns = outline(driver.run(30))
    assert turns == ["Bind bystander", *(f"Unschedulable hopeless-{n}" for n in range(1, 20))]


def test_namespaces_take_turns_at_searching():
    driver = busy_with_searches()
    driver.apply(pod("bystander", cpu="2", priority=1))
    assert outline(driver.run(30)).index("Preempt bystander") <= 2


def test_a_search_goes_on_while_a_backlog_is_placed():
    driver = Driver(NODES, RUNNING, HOPELESS[0], pods(200, "plain"))
    driver.tick = 0.001
    assert 0 < outline(driver.run(30)).index("Unschedulable hopeless-0") < 100


def test_a_namespace_of_slow_pods_costs_a_bystander_one_decision():
    decide = Algorithm.decide

    def slowly(algorithm, pod):
        driver.now += pod.namespace == "slow"
        return decide(algorithm, pod)

    driver = Driver(NODES, pods(5, "slow", namespace="slow"), pod("bystander"))
    with patch.object(Algorithm, "decide", slowly):
        times = {action.attempt.pod.name: driver.now for action in driver.actions(30)}
    assert times == {"bystander": 1} | {f"slow-{n}": 1 + 2 * n for n in range(5)}
