"""Replicas contend for a real Lease. Its timing is in kube/test_lease.py."""

import pytest

from spread_scheduler.kube.lease import HANDOVER_ANNOTATION, Lease, LeaseStore
from tests.cluster.kube.rights import grant
from tests.cluster.observe import eventually

NAME = "spread-scheduler"


@pytest.fixture
def term():
    """So long that no lease runs out because the machine is busy."""
    return {"DURATION": 600, "DEADLINE": 400}


@pytest.fixture
def replica(loop, monkeypatch, term):
    for name, seconds in (term | {"RENEW_EVERY": 0.2, "POLL_EVERY": 0.1}).items():
        monkeypatch.setattr(f"spread_scheduler.kube.lease.{name}", seconds)

    def start(client, identity):
        lease = loop.call(Lease, LeaseStore(client, "default", NAME), identity)
        lease.told = []
        lease.on_change = lambda: lease.told.append(lease.held())
        loop.start(lease.run())
        return lease

    return start


@pytest.fixture
def leader(replica, client):
    """It reaches the API server through the proxy."""
    lease = replica(client, "leader")
    eventually(lambda: True in lease.told)
    return lease


@pytest.fixture
def direct(plane, loop):
    return loop.connect(plane.kubeconfig)


def standby(replica, client, identity="standby"):
    lease = replica(client, identity)
    eventually(lambda: lease.other_leads)
    return lease


def test_three_rights_are_enough_to_lead_and_release(api, loop, replica, tester):
    grant(api, ["create", "get", "update"], "leases", "coordination.k8s.io")
    lease = replica(tester, "only")
    eventually(lease.held)
    assert (lease.epoch, lease.has_predecessor, lease.other_leads) == (1, False, False)
    assert api.get("Lease", NAME)["spec"]["holderIdentity"] == "only"
    loop.run(lease.release(None))
    assert "holderIdentity" not in api.get("Lease", NAME)["spec"]


def test_a_release_hands_its_version_to_the_successor_alone(api, loop, replica, leader, direct):
    api.patch("Lease", NAME, {"metadata": {"annotations": {"example.com/team": "platform"}}})
    successor = standby(replica, direct)
    loop.run(leader.release(1234))
    assert not leader.held()
    eventually(successor.held)
    assert (successor.epoch, successor.handover) == (1, 1234)
    assert api.get("Lease", NAME)["metadata"]["annotations"] == {"example.com/team": "platform"}


def test_a_standby_releases_nothing(api, loop, replica, leader, direct):
    loop.run(standby(replica, direct).release(1))
    stored = api.get("Lease", NAME)
    assert stored["spec"]["holderIdentity"] == "leader"
    assert HANDOVER_ANNOTATION not in stored["metadata"].get("annotations", {})


@pytest.mark.parametrize("term", [{"DURATION": 3, "DEADLINE": 2}], ids=[""])
def test_a_leader_that_is_cut_off_stops_before_its_successor_starts_and_can_lead_again(
    loop, replica, leader, direct, proxy
):
    successor = standby(replica, direct)
    outage = proxy.hold("leases", times=None)

    def taken_over():
        if successor.held() and leader.held():
            pytest.fail("two leaders")
        return successor.held()

    eventually(taken_over)
    assert leader.told[-1] is False
    assert (successor.handover, successor.has_predecessor) == (None, True)

    outage.end()
    eventually(lambda: leader.other_leads)
    loop.run(successor.release(7))
    eventually(leader.held)
    assert (leader.epoch, leader.handover) == (2, 7)


def test_a_renewal_whose_reply_is_lost_does_not_end_the_term(leader, proxy):
    lost = proxy.lose_reply("PUT", times=2)
    eventually(lambda: lost.hits == 2)
    renewals = len(proxy.seen("PUT"))
    eventually(lambda: [put.status for put in proxy.seen("PUT")[renewals:]].count(200) >= 3)
    assert (leader.epoch, leader.other_leads) == (1, False)


def test_an_acquisition_whose_reply_is_lost_keeps_the_handover(
    loop, replica, direct, client, proxy
):
    first = replica(direct, "first")
    eventually(first.held)
    successor = standby(replica, client)
    lost = proxy.lose_reply("PUT", times=2)
    loop.run(first.release(99))
    eventually(successor.held)
    assert (lost.hits, successor.epoch, successor.handover) == (2, 1, 99)


def test_a_deleted_lease_is_put_back_by_its_holder(api, replica, leader, direct):
    other = standby(replica, direct)
    api.delete("Lease", NAME)
    [stored] = eventually(lambda: api.list("Lease"))
    assert stored["spec"]["holderIdentity"] == "leader"
    assert other.epoch == 0
