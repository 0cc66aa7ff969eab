"""No valid pod costs more than its size. Work is counted in lines of Python run, not timed."""

import random

import pytest

from spread_scheduler.scheduling.actions import InternalError
from spread_scheduler.scheduling.scheduler import TIDY_INTERVAL
from tests.counting import counting_bytes, counting_lines
from tests.objects import anti_affinity, flatten, node, pod, pods, term
from tests.scheduling import large_pods
from tests.scheduling.driver import Driver

SMALL, TIMES = 40, 4
# Each way of being large alone, and then seeded mixtures of three.
MIXES = [[builder] for builder in large_pods.BUILDERS]
MIXES += [random.Random(seed).sample(large_pods.BUILDERS, 3) for seed in range(6)]

for_mixes = pytest.mark.parametrize("mix", MIXES, ids=lambda mix: "+".join(b.__name__ for b in mix))


def cluster(nodes=3, running=12):
    driver = Driver(
        [node(f"n{n}", f"z{n % 3}") for n in range(nodes)],
        [pod(f"r{n}", {"app": f"r{n}"}, on=f"n{n % nodes}") for n in range(running)],
        pod("first"),
    )
    driver.binds()
    return driver


def large(mix, size):
    """Another scheduler's running pod, one of ours that may preempt, and what they need."""
    fields, needs = {}, []
    for built in (builder(size) for builder in mix):
        needs += built.pop("with", [])
        fields |= built | {"affinity": fields.get("affinity", {}) | built.get("affinity", {})}
    theirs = pod("theirs", on="n0", schedulerName="other", **fields)
    return flatten(
        [needs, theirs, pod("ours", priority=10, **fields), pod("bystander", namespace="b")]
    )


def come_and_go(driver, objects):
    driver.apply(objects)
    actions = driver.run()
    assert {action.attempt.pod.name for action in actions} == {"ours", "bystander"}
    assert not [action.error for action in actions if isinstance(action, InternalError)]
    driver.delete(objects)


@for_mixes
def test_work_grows_in_step_with_the_pod(mix):
    def work(size):
        driver, objects = cluster(), large(mix, size)
        with counting_lines() as counted:
            come_and_go(driver, objects)
        return counted.lines

    assert work(TIMES * SMALL) <= 1.1 * TIMES * work(SMALL)


@for_mixes
def test_memory_grows_in_step_with_the_pod_and_comes_back(mix):
    def memory(size):
        driver, objects = cluster(), large(mix, size)
        with counting_bytes() as counted:
            come_and_go(driver, objects)
            driver.run(2 * TIDY_INTERVAL)
        return counted

    # The lesser of two, since any one run may be the one in which Python grows a table of its own.
    small = memory(SMALL)
    larger = min(memory(TIMES * SMALL), memory(TIMES * SMALL), key=lambda counted: counted.kept)
    assert larger.peak <= 1.3 * TIMES * small.peak
    # Python never shrinks a dict's table, nor its table of interned strings.
    assert larger.kept <= 30_000 + larger.peak / 4


@pytest.mark.parametrize("builder", large_pods.BUILDERS, ids=lambda builder: builder.__name__)
def test_no_array_of_nodes_is_held_for_each_item_of_a_pod(builder):
    nodes, size = 1500, 400

    def peak(driver):
        objects = large([builder], size)
        with counting_bytes() as counted:
            come_and_go(driver, objects)
        return counted.peak

    assert peak(cluster(nodes)) - peak(cluster()) < 4 * nodes * size


def test_a_broad_term_runs_no_python_for_each_running_pod():
    def work(running):
        driver = cluster(nodes=6, running=running)  # with room, so that it never preempts
        objects = large([large_pods.broad_preferred_terms], 100)
        with counting_lines() as counted:
            come_and_go(driver, objects)
        return counted.lines

    assert work(600) < 1.2 * work(300)


def test_a_pod_with_many_terms_leaves_the_counts_of_others_alone():
    driver = cluster()
    driver.apply(pod("web", {"app": "web"}, affinity=anti_affinity(term({"app": "web"}))))
    driver.binds()
    kept = set(driver.cluster.counts._counts)
    come_and_go(driver, large([large_pods.broad_preferred_terms], 600))
    assert kept
    assert kept <= driver.cluster.counts._counts.keys()


def test_the_counts_of_a_pod_that_is_gone_soon_cost_other_pods_nothing():
    def work(driver):
        with counting_lines() as counted:
            driver.apply(pods(20, f"later-{driver.now}", on="n0"))
        driver.now += 1
        return counted.lines

    driver = cluster()
    before = work(driver)
    come_and_go(driver, large([large_pods.broad_required_terms], 600))
    work(driver), work(driver)
    assert work(driver) <= 1.1 * before
