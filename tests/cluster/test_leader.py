"""One replica leads. See also faults/test_replicas.py, where it dies or freezes in a burst."""

import signal
import time

from spread_scheduler.kube.lease import HANDOVER_ANNOTATION
from spread_scheduler.service.leadership import HANDOVER_PATIENCE
from tests.cluster.faults.burst import BINDS, POD_READS
from tests.cluster.observe import bound, eventually, node_of, refused
from tests.objects import node, pod

POD_LISTS = f"{POD_READS}(?!.*watch=true)"


def lease(api):
    return api.get("Lease", "spread-scheduler")


def holder(api):
    return lease(api)["spec"].get("holderIdentity")


def blind_standby(proxy, scheduler):
    """A standby whose watch of pods tells it nothing more, without its knowing."""
    standby = scheduler(leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    eventually(lambda: proxy.open_watches(POD_READS))
    blindness = proxy.hold(POD_READS, times=None)
    proxy.silence_watches(POD_READS)
    return standby, blindness


def test_a_standby_only_reads_and_takes_over_with_the_cache_that_it_has(api, proxy, scheduler):
    api.create(node("n", cpu="2"))
    leader = scheduler(leader_elect=True)
    standby = scheduler(leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    api.create(pod("first", cpu="1"), pod("too-large", cpu="2"))
    refused(api, "too-large")
    assert not proxy.seen("^(?!GET)")
    lists = len(proxy.seen(POD_LISTS))

    assert leader.stop() == 0
    api.create(pod("second", cpu="1"))

    standby.wait_for("scheduled", pod="default/second")
    assert len(proxy.seen(POD_LISTS)) == lists


def test_without_election_no_lease_is_taken(api, scheduler):
    api.create(node("n"), pod("web"))
    scheduler(leader_elect=False)

    assert bound(api, "web")
    assert not api.list("Lease")


def test_a_stopping_leader_waits_to_see_its_binds_and_notes_how_far_it_got(api, proxy, scheduler):
    api.create(node("n"), pod("in-flight"))
    held = proxy.hold(BINDS)
    leader = scheduler(leader_elect=True, kubeconfig=proxy.kubeconfig())
    eventually(lambda: held.hits)

    leader.signal(signal.SIGTERM)
    leader.wait_for("stopping")
    api.create(pod("too-late"))
    time.sleep(1)
    assert holder(api)
    held.end()

    assert leader.wait() == 0
    assert not holder(api)
    noted = lease(api)["metadata"]["annotations"][HANDOVER_ANNOTATION]
    assert noted == api.get("Pod", "in-flight")["metadata"]["resourceVersion"]
    assert (node_of(api, "in-flight"), node_of(api, "too-late")) == ("n", None)


def test_a_leader_whose_binds_stay_unanswered_leaves_its_lease_to_expire(api, proxy, scheduler):
    api.create(node("n"), pod("in-flight"))
    held = proxy.hold(BINDS, times=None)
    leader = scheduler(leader_elect=True, kubeconfig=proxy.kubeconfig())
    eventually(lambda: held.hits)

    assert leader.stop() == 0

    assert holder(api)
    assert leader.logged("lease not released")


def test_a_successor_decides_nothing_until_it_has_seen_the_last_bind(api, proxy, scheduler):
    api.create(node("n", cpu="1", unschedulable=True), pod("waiting", cpu="1"))
    leader = scheduler(leader_elect=True)
    first = holder(api)
    standby, blindness = blind_standby(proxy, scheduler)
    api.create(pod("unseen", cpu="1", tolerations=[{"operator": "Exists"}]))
    bound(api, "unseen")
    api.patch("Node", "n", {"spec": {"unschedulable": False}})

    leader.stop()
    eventually(lambda: holder(api) not in (None, first))
    time.sleep(2 * HANDOVER_PATIENCE)
    assert not standby.logged("leading")
    blindness.end()

    standby.wait_for("unschedulable", pod="default/waiting")
    assert not proxy.seen(BINDS)


def test_after_a_crash_the_successor_lists_afresh(api, proxy, scheduler):
    api.create(node("n"))
    leader = scheduler(leader_elect=True)
    standby = scheduler(leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    listing = proxy.hold(f"{POD_LISTS}(?!limit=1$)")

    leader.kill()
    api.create(pod("web"))

    eventually(lambda: listing.hits)
    time.sleep(1)
    assert not standby.logged("leading")
    listing.end()
    assert bound(api, "web") == "n"


def test_a_leader_that_cannot_renew_stops_before_another_leads(api, proxy, scheduler):
    api.create(node("n"))
    leader = scheduler(leader_elect=True, kubeconfig=proxy.kubeconfig())
    standby = scheduler(leader_elect=True, until="ready")
    proxy.drop("/leases")
    proxy.answer(503, BINDS, times=None)
    api.create(pod("resent"))

    leader.wait_for("not leading")
    assert not standby.logged("leading")
    api.create(pod("new"))
    standby.wait_for("leading")
    taken_over = time.monotonic()

    assert (bound(api, "resent"), bound(api, "new")) == ("n", "n")
    assert not proxy.seen("/new/binding")
    assert proxy.seen(BINDS)[-1].at < taken_over - 2
