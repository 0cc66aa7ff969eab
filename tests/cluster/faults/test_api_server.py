"""The API server dies or stalls in the middle of a burst."""

import time

import pytest

from tests.cluster.faults.burst import (
    BINDS,
    LATE_BINDS,
    NODES,
    assert_all_is_well,
    pairs,
    tight_nodes,
)
from tests.cluster.observe import eventually


@pytest.fixture
def plane_options():
    return {"controllers": ()}


def test_it_is_killed_and_restarted(plane, api, proxy, burst, leader, standby):
    burst.run_to_the_middle()
    last = proxy.hold(LATE_BINDS)  # or the burst could be over before the kill
    unheard = proxy.lose_reply(BINDS, times=None)

    burst.go_on_into_the_faults()
    eventually(lambda: any(request.status for request in proxy.seen(LATE_BINDS)))
    plane.apiserver.kill()
    scheduled_before = len(leader.logged("scheduled"))
    unheard.end()
    last.end()
    plane.restart_apiserver()

    assert_all_is_well(api)
    assert scheduled_before < 2 * NODES
    leader.wait_for("watch restored", resource="pods")
    assert (leader.returncode, standby.returncode) == (None, None)


def test_it_is_paused_until_the_lease_lapses_and_then_applies_the_binds(
    plane, api, proxy, burst, leader, standby
):
    burst.run_to_the_middle()
    in_flight = proxy.seen(LATE_BINDS)

    plane.apiserver.pause()
    burst.go_on()
    leader.wait_for("not leading")
    assert not any(request.status for request in in_flight)
    plane.apiserver.resume()

    assert_all_is_well(api)
    assert any(request.status == 201 for request in in_flight)
    assert not standby.logged("leading")


@pytest.mark.long
@pytest.mark.parametrize("killed_after", [100, 200, 300])
def test_it_is_restarted_under_600_pods_on_300_nodes(plane, api, scheduler, killed_after):
    api.create_many(tight_nodes(300))
    api.create_many(pairs("pod", 300))
    leader = scheduler(leader_elect=True)

    while len(leader.logged("scheduled")) < killed_after:
        leader.require_running()
        time.sleep(0.005)
    plane.apiserver.kill()
    leader.wait_for("watch broken", resource="pods")
    assert len(leader.logged("scheduled")) < 600
    plane.restart_apiserver()

    assert_all_is_well(api)
    assert len(api.list("Pod", fields="spec.nodeName!=")) == 600
