"""The Scheduler's rules about time and about the results of its actions."""

from unittest.mock import patch

import pytest

from spread_scheduler.model.node import REGION_LABEL
from spread_scheduler.scheduling import algorithm, victims
from spread_scheduler.scheduling.queue import RETRY_ANYWAY
from tests.objects import ZONE, node, pod, taint, toleration, uid_of
from tests.scheduling.driver import Driver, outline

A, B = node("a", cpu="2"), node("b", cpu="2")
LOW = pod("low", on="a", cpu="2", priority=1)
URGENT = pod("urgent", cpu="2", priority=10)
WAITING = pod("waiting", cpu="2", priority=1)


def test_a_pod_whose_binds_are_refused_backs_off_from_one_second_to_ten():
    driver, times = Driver(A, WAITING), []
    for bind in driver.actions(40):
        times.append(driver.now)
        driver.scheduler.bind_failed(bind)
    assert times == [0, 1, 3, 7, 15, 25, 35]


def test_a_refused_bind_frees_its_room_for_a_pod_that_waits():
    driver = Driver(A, URGENT, WAITING)
    bind, _ = driver.run()
    driver.scheduler.bind_failed(bind)
    assert driver.binds() == {"waiting": "a"}


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        pytest.param(lambda driver: driver.delete(LOW), "a", id="a pod goes"),
        pytest.param(lambda driver: driver.apply(B), "b", id="a node joins"),
        pytest.param(lambda driver: driver.apply(node("a", cpu="4")), "a", id="a node grows"),
    ],
)
def test_a_waiting_pod_is_tried_as_soon_as_a_change_could_help(change, chosen):
    driver = Driver(A, LOW, WAITING)
    assert outline(driver.run(5)) == ["Unschedulable waiting"]
    change(driver)
    assert driver.binds() == {"waiting": chosen}


def test_a_waiting_pod_is_tried_as_soon_as_it_changes_itself():
    driver = Driver(node("a", taints=[taint("gpu")]), pod("p"))
    assert outline(driver.run(5)) == ["Unschedulable p"]
    driver.apply(pod("p", tolerations=[toleration("gpu")]))
    assert driver.binds() == {"p": "a"}


def test_a_waiting_pod_sleeps_through_changes_that_cannot_help_and_is_tried_after_a_minute():
    driver = Driver(A, LOW, WAITING)
    driver.run(5)
    driver.apply(pod("arrival", on="a"), WAITING | {"status": {"phase": "Pending"}})
    assert [driver.now for _ in driver.actions(2 * RETRY_ANYWAY)] == [60, 120]


@pytest.mark.parametrize(
    "fields",
    [{"schedulerName": "other"}, {"schedulingGates": [{"name": "wait"}]}, {"terminating": True}],
    ids=lambda fields: next(iter(fields)),
)
def test_a_pod_that_is_not_for_us_to_place_gets_no_turn(fields):
    assert outline(Driver(A, pod("not", **fields), pod("ours")).run(5)) == ["Bind ours"]


def test_a_bind_in_doubt_keeps_its_room_and_is_sent_again_to_the_same_node():
    driver = Driver(A, WAITING)
    driver.scheduler.bind_in_doubt(driver.next())
    driver.apply(pod("other", cpu="2"))
    assert outline(driver.run()) == ["Unschedulable other"]
    driver.delete(pod("other"))
    driver.apply(node("larger", cpu="64"))
    again = driver.next(within=5)
    assert (driver.now, again.placement.node) == (1, "a")


def test_a_bind_in_doubt_is_not_sent_again_after_another_leader_gave_its_room_away():
    driver = Driver(A, WAITING)
    driver.scheduler.bind_in_doubt(driver.next())
    driver.apply(pod("other", on="a", cpu="2", priority=100))
    driver.scheduler.start_leading(driver.scheduler.epoch + 1)
    assert outline(driver.run(5)) == ["Unschedulable waiting"]


def test_a_bind_in_doubt_that_turns_out_applied_is_not_sent_again():
    driver = Driver(A, WAITING)
    driver.scheduler.bind_in_doubt(bind := driver.next())
    driver.show_bound(bind)
    assert (driver.run(RETRY_ANYWAY), len(driver.scheduler.queue)) == ([], 0)


def test_an_overtaken_bind_keeps_its_room_until_the_watch_shows_why():
    driver = Driver(A, B, URGENT)
    driver.scheduler.bind_overtaken(driver.next())
    driver.apply(pod("other", cpu="2", nodeSelector=A["metadata"]["labels"]))
    assert outline(driver.run(30)) == ["Unschedulable other"]
    driver.apply(pod("urgent", on="b", cpu="2", priority=10))
    assert driver.binds() == {"other": "a"}


def test_the_room_that_victims_leave_is_kept_for_the_preemptor():
    driver = Driver(A, LOW, URGENT)
    preempt = driver.next()
    assert [victim.name for victim in preempt.victims] == ["low"]
    driver.delete(LOW)
    driver.apply(pod("equal", cpu="2", priority=10))
    assert outline(driver.run(5)) == ["Unschedulable equal"]
    driver.scheduler.preemption_ended(preempt)
    assert driver.binds() == {"urgent": "a"}


def test_a_preemptor_takes_no_more_victims_while_its_first_are_leaving():
    driver = Driver(A, B, LOW, pod("next", on="b", cpu="2", priority=2), URGENT)
    driver.scheduler.preemption_ended(driver.next())
    assert outline(driver.run(RETRY_ANYWAY)) == ["Unschedulable urgent"]
    assert driver.cluster.nominations == {uid_of(URGENT): "a"}


def test_a_more_important_preemptor_takes_over_a_nomination_and_its_victims():
    driver = Driver(A, LOW, URGENT)
    driver.scheduler.preemption_ended(driver.next())
    driver.apply(critical := pod("critical", cpu="2", priority=20))
    assert driver.next().victims == []
    assert driver.cluster.nominations == {uid_of(critical): "a"}


def test_a_preemptor_that_took_over_deletes_the_victims_that_the_first_did_not():
    driver = Driver(
        node("a", cpu="2"), pod("low", on="a", cpu="2"), pod("mid", cpu="2", priority=5)
    )
    first = driver.next()
    driver.apply(pod("top", cpu="2", priority=9))
    second = driver.next()
    assert second.victims == []
    driver.scheduler.preemption_ended(second)

    driver.scheduler.preemption_ended(first, [victim.uid for victim in first.victims])

    again = driver.next()
    assert (again.attempt.pod.name, again.victims) == ("top", first.victims)


def test_a_preemption_that_deleted_nothing_gives_up_its_node_and_backs_off():
    driver = Driver(A, LOW, URGENT)
    driver.scheduler.preemption_ended(driver.next(), not_deleted={uid_of(LOW)})
    assert driver.cluster.nominations == {}
    again = driver.next(within=5)
    assert (driver.now, [victim.name for victim in again.victims]) == (1, ["low"])


def test_a_preemption_is_not_needed_once_the_pod_fits_elsewhere():
    driver = Driver(A, LOW, URGENT)
    preempt = driver.next()
    assert driver.scheduler.is_still_needed(preempt)
    driver.apply(B)
    assert not driver.scheduler.is_still_needed(preempt)


def test_a_new_leadership_takes_nominations_from_the_pods_and_tries_them_all_again():
    driver = Driver(A, B, LOW, pod("high", on="b", cpu="2", priority=20), URGENT)
    driver.scheduler.preemption_ended(first := driver.next())
    driver.run(5)
    driver.apply(URGENT | {"status": {"nominatedNodeName": "b"}})
    assert driver.cluster.nominations == {uid_of(URGENT): "a"}
    driver.scheduler.start_leading(7)
    assert driver.cluster.nominations == {uid_of(URGENT): "b"}
    assert (first.attempt.epoch, driver.next().attempt.epoch) == (-1, 7)


def test_a_search_for_victims_starts_afresh_in_a_new_leadership():
    driver = Driver(A, B, LOW, pod("next", on="b", cpu="2", priority=2), URGENT)
    assert driver.scheduler.step() is None
    driver.scheduler.start_leading(7)
    preempt = driver.next()
    assert (preempt.attempt.epoch, preempt.attempt.entry.attempts) == (7, 2)


def test_a_pod_that_is_deleted_during_its_search_takes_no_victims():
    driver = Driver(A, LOW, URGENT)
    assert driver.scheduler.step() is None
    driver.delete(URGENT)
    assert (driver.run(5), driver.cluster.victims) == ([], set())


@pytest.mark.parametrize(
    ("module", "function"), [(algorithm, "run_predicates"), (victims, "_importance")]
)
def test_a_bug_in_one_pods_turn_costs_only_that_pod_a_back_off(module, function):
    driver = Driver(A, LOW, URGENT)
    with patch.object(module, function, side_effect=KeyError("a bug")):
        assert outline(driver.run()) == ["InternalError urgent"]
    driver.apply(pod("bystander", priority=20))
    assert driver.binds() == {"bystander": "a"}
    assert (outline([driver.next(within=5)]), driver.now) == (["Preempt urgent"], 1)


@pytest.mark.parametrize(
    ("added", "retries"),
    [({ZONE: "z", REGION_LABEL: "r"}, []), ({"role": "db"}, ["Unschedulable large"])],
)
def test_the_labels_that_the_api_server_adds_at_binding_cause_no_retry(added, retries):
    driver = Driver(A, pod("large", cpu="3"), pod("small", {"app": "web"}))
    driver.run(5)
    driver.apply(pod("small", {"app": "web"} | added, on="a"))
    assert outline(driver.run(5)) == retries


def test_a_pod_that_asks_for_more_than_can_be_counted_is_told_so():
    refused = Driver(A, pod("greedy", cpu="1e1002")).next()
    assert refused.preemption.message.startswith("0/1 nodes are available: 1 Insufficient cpu.")
