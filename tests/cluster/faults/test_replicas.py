"""The leader dies, freezes or is replaced in the middle of a burst."""

import signal
import time

from tests.cluster.faults.burst import BINDS, LATE_BINDS, NODES, assert_all_is_well, crash, pairs
from tests.cluster.observe import eventually
from tests.objects import node, priority_class


def test_the_leader_is_killed(api, burst, leader, standby):
    burst.run_to_the_middle()

    crash(api, leader)
    burst.go_on()
    api.create(node("for-the-left-over", cpu="3"))

    assert_all_is_well(api)
    standby.wait_for("scheduled")


def test_the_leaders_binds_arrive_after_its_successor_has_given_their_room_away(
    api, proxy, burst, leader, standby
):
    api.create(priority_class("high", 100, preemptionPolicy="Never"))
    burst.run_to_the_middle()
    leader.kill()
    api.create_many(pairs("urgent", NODES, priorityClassName="high"))

    crash(api, leader)
    eventually(lambda: len(api.list("Pod", fields="spec.nodeName!=")) == 2 * NODES)
    burst.go_on()

    eventually(lambda: all(request.status for request in proxy.seen(LATE_BINDS)))
    assert_all_is_well(api)
    assert {request.status for request in proxy.seen(LATE_BINDS)} == {409}


def test_the_leader_is_frozen_past_its_lease_and_woken(api, proxy, burst, leader, standby):
    burst.run_to_the_middle()

    leader.pause()
    burst.go_on()
    api.create(node("for-the-left-over", cpu="3"))
    standby.wait_for("scheduled")
    woken = time.monotonic()
    leader.resume()
    leader.wait_for("not leading")

    assert_all_is_well(api)
    assert standby.logged("scheduled")
    assert not [request for request in proxy.seen(BINDS) if request.at > woken]
    assert leader.returncode is None


def test_the_leader_is_replaced(api, burst, leader, standby):
    burst.run_to_the_middle()

    leader.signal(signal.SIGTERM)
    leader.wait_for("stopping")
    api.create(node("for-the-left-over", cpu="3"))
    burst.go_on()

    assert leader.wait() == 0
    assert_all_is_well(api)
    standby.wait_for("scheduled")
