"""The leader dies, freezes or is replaced in the middle of a burst."""

import signal
import time

from tests.cluster.faults.burst import BINDS, assert_all_is_well


def test_the_leader_is_killed(api, burst, leader, standby):
    burst.run_to_the_middle()

    leader.kill()
    burst.go_on()

    assert_all_is_well(api)
    assert standby.logged("scheduled")


def test_the_leader_is_frozen_past_its_lease_and_woken(api, proxy, burst, leader, standby):
    burst.run_to_the_middle()

    leader.pause()
    burst.go_on()
    standby.wait_for("leading")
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
    burst.go_on()

    assert leader.wait() == 0
    assert_all_is_well(api)
    assert standby.logged("scheduled")
