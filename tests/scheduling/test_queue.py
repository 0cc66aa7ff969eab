import pytest

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.scheduling.queue import FUTILE_RUN, RETRY_ANYWAY, WAKE_INTERVAL, Queue
from tests.objects import pod
from tests.situations import parsed


def waiting(uid, priority=0, created=1):
    manifest = pod(uid, priority=priority)
    manifest["metadata"] |= {"uid": uid, "creationTimestamp": f"2030-01-0{created}T00:00:00Z"}
    return parsed(manifest)


def queue_of(*pods):
    queue = Queue()
    for each in pods:
        queue.add(each, 0)
    return queue


def fail_all(queue, now, wakes_on=ClusterEvent.DEPARTURE):
    """Parks every pod that is due, and gives them in the order of their turns."""
    turns = []
    while entry := queue.pop(now):
        turns.append(entry.uid)
        queue.mark_unschedulable(entry, wakes_on, now)
    return turns


def test_priority_then_untried_then_age_then_arrival():
    queue = queue_of(waiting("tried"), waiting("tried-urgent", 1))
    fail_all(queue, 0)
    for each in waiting("y", created=3), waiting("x", created=3), waiting("older", created=2):
        queue.add(each, 1)
    queue.on_event(ClusterEvent.DEPARTURE)
    assert fail_all(queue, 1) == ["tried-urgent", "older", "y", "x", "tried"]


def test_a_pod_is_queued_once_however_often_it_is_added():
    queue = queue_of(waiting("p"), waiting("p"))
    assert fail_all(queue, 0) == ["p"]
    queue.add(waiting("p"), 1)
    assert fail_all(queue, 1) == []


@pytest.mark.parametrize(
    ("change", "now", "turns"),
    [
        (ClusterEvent.DEPARTURE | ClusterEvent.STORAGE, 1, ["p"]),
        (ClusterEvent.ARRIVAL, RETRY_ANYWAY - 1, []),
        (ClusterEvent.NONE, RETRY_ANYWAY, ["p"]),
    ],
)
def test_a_parked_pod_waits_for_a_helpful_change_or_a_minute(change, now, turns):
    queue = queue_of(waiting("p"))
    fail_all(queue, 0)
    queue.on_event(change)
    assert fail_all(queue, now) == turns


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(
            lambda queue: queue.on_event(ClusterEvent.DEPARTURE), id="the cluster changes"
        ),
        pytest.param(lambda queue: queue.wake("p", 0), id="the pod itself changes"),
    ],
)
def test_a_change_during_the_attempt_is_not_lost(meanwhile):
    queue = queue_of(waiting("p"))
    entry = queue.pop(0)
    meanwhile(queue)
    assert queue.pop(1) is None
    queue.mark_unschedulable(entry, ClusterEvent.DEPARTURE, 1)
    assert fail_all(queue, 2) == ["p"]


def test_churn_costs_one_attempt_in_each_interval():
    queue, turns = queue_of(waiting("p")), []
    for tick in range(1024):
        queue.on_event(ClusterEvent.DEPARTURE)
        turns += fail_all(queue, tick / 1024)
    assert len(turns) == 1 + 1 / WAKE_INTERVAL  # the first retry comes at once


def test_the_next_due_time_is_one_at_which_a_pod_comes_up():
    queue, now = queue_of(waiting("p")), RETRY_ANYWAY - WAKE_INTERVAL / 2
    fail_all(queue, 0)
    queue.on_event(ClusterEvent.DEPARTURE)
    assert fail_all(queue, queue.next_due(now)) == ["p"]
    queue.on_event(ClusterEvent.DEPARTURE)
    assert fail_all(queue, now) == []
    assert fail_all(queue, RETRY_ANYWAY) == []
    assert fail_all(queue, queue.next_due(RETRY_ANYWAY)) == ["p"]


def test_the_back_off_after_errors_doubles_to_ten_seconds_whatever_changes():
    queue, times = queue_of(waiting("p")), []
    for now in (tick / 4 for tick in range(160)):
        queue.on_event(~ClusterEvent.NONE)
        if entry := queue.pop(now):
            times.append(now)
            queue.placed(entry)
            queue.back_off(entry, now)
    assert times == [0, 1, 3, 7, 15, 25, 35]


@pytest.mark.parametrize(
    "outcome",
    [
        pytest.param(
            lambda queue, entry: queue.mark_unschedulable(entry, ClusterEvent.NODES, 0), id="parked"
        ),
        pytest.param(lambda queue, entry: queue.back_off(entry, 0), id="backed off"),
    ],
)
def test_a_pod_discarded_during_its_attempt_does_not_come_back(outcome):
    queue = queue_of(waiting("p"))
    entry = queue.pop(0)
    queue.discard("p")
    outcome(queue, entry)
    assert (len(queue), fail_all(queue, RETRY_ANYWAY)) == (0, [])


def test_a_thousand_hopeless_pods_do_not_hold_up_a_new_one():
    queue = queue_of(*(waiting(f"hopeless-{n}", priority=1) for n in range(1000)))
    fail_all(queue, 0)
    queue.on_event(ClusterEvent.DEPARTURE)
    queue.add(waiting("new"), 1)
    assert fail_all(queue, 1).index("new") == FUTILE_RUN


def test_no_pod_starves_when_changes_come_faster_than_the_queue_drains():
    queue = queue_of(*(waiting(f"p{n}", priority=n) for n in range(200)))
    fail_all(queue, 0)
    retried = set()
    for tick in range(2000):  # 25 attempts between one wake-up and the next
        queue.on_event(ClusterEvent.DEPARTURE)
        entry = queue.pop(tick / 100)
        retried.add(entry.uid)
        queue.mark_unschedulable(entry, ClusterEvent.DEPARTURE, tick / 100)
    assert len(retried) == 200


def test_a_queue_that_is_never_popped_does_not_grow():
    queue = queue_of(waiting("stays"))
    for n in range(1000):
        queue.add(waiting(f"p{n}"), 0)
        queue.discard(f"p{n}")
    assert len(queue._active._items) < 100
    assert fail_all(queue, 0) == ["stays"]
