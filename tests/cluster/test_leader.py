"""One replica leads. See also faults/test_replicas.py, where it dies or freezes in a burst."""

import signal
import time
from datetime import datetime

import pytest

from spread_scheduler.kube.lease import HANDOVER_ANNOTATION
from tests.cluster.faults.burst import BINDS, POD_READS, crash
from tests.cluster.observe import bound, condition_of, eventually, node_of, refused
from tests.objects import namespace, node, pod, priority_class

POD_LISTS = f"{POD_READS}(?!.*watch=true|limit=1&)"
PROBED = {"lastProbeTime": None}
REVOCATIONS = "PATCH .*/status"


def lease(api):
    return api.get("Lease", "spread-scheduler")


def holder(api):
    return lease(api)["spec"].get("holderIdentity")


def time_of(line):
    """On the clock that the proxy reads."""
    return datetime.fromisoformat(line["timestamp"]).timestamp() - time.time() + time.monotonic()


def starting_with(code, folder):
    """The environment in which a process runs this first."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder)}


def await_a_renewal(api):
    """The leader looks every 0.1 s whether it may decide, and renews every 2 s."""
    before = lease(api)["spec"]["renewTime"]
    eventually(lambda: lease(api)["spec"]["renewTime"] != before)


def blind_standby(proxy, scheduler):
    """A standby whose watch of pods tells it nothing more, without its knowing."""
    standby = scheduler(leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    eventually(lambda: proxy.open_watches(POD_READS))
    blindness = proxy.hold(f"{POD_READS}.*watch=true", times=None)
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


def test_a_stopping_leader_waits_to_see_its_binds_and_notes_how_far_it_got(
    api, proxy, scheduler, tmp_path
):
    patient = "from spread_scheduler.service import server\nserver.DRAIN_SECONDS = 600"
    api.create(node("n"), pod("in-flight"))
    held = proxy.hold(BINDS)
    leader = scheduler(
        leader_elect=True, kubeconfig=proxy.kubeconfig(), env=starting_with(patient, tmp_path)
    )
    eventually(lambda: held.hits)

    leader.signal(signal.SIGTERM)
    leader.wait_for("stopping")
    api.create(pod("too-late"))
    assert holder(api)
    held.end()

    assert leader.wait() == 0
    assert leader.wait_for("not leading")["level"] == "info"
    assert not holder(api)
    noted = lease(api)["metadata"]["annotations"][HANDOVER_ANNOTATION]
    assert noted == api.get("Pod", "in-flight")["metadata"]["resourceVersion"]
    assert (node_of(api, "in-flight"), node_of(api, "too-late")) == ("n", None)


def test_a_bind_that_a_stopping_leader_left_unanswered_cannot_take_room_given_away(
    api, proxy, scheduler
):
    api.create(node("n", cpu="1"), priority_class("high", 100), pod("in-flight", cpu="1"))
    held = proxy.hold(BINDS)
    leader = scheduler(leader_elect=True, kubeconfig=proxy.kubeconfig())
    eventually(lambda: held.hits)

    assert leader.stop() == 0
    assert not holder(api)
    assert HANDOVER_ANNOTATION not in lease(api)["metadata"].get("annotations", {})
    api.create(pod("urgent", cpu="1", priorityClassName="high"))
    scheduler(leader_elect=True)
    assert bound(api, "urgent") == "n"
    held.end()

    eventually(lambda: proxy.seen(BINDS)[0].status is not None)
    assert proxy.seen(BINDS)[0].status == 409
    assert node_of(api, "in-flight") is None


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
    eventually(lambda: proxy.seen(REVOCATIONS))
    await_a_renewal(api)
    assert not standby.logged("leading")
    blindness.end()

    standby.wait_for("unschedulable", pod="default/waiting")
    assert not proxy.seen(BINDS)


def test_after_a_crash_the_successor_revokes_binds_before_it_decides_and_lists_nothing(
    api, proxy, scheduler
):
    api.create(node("n"), pod("too-large", cpu="99"))
    leader = scheduler(leader_elect=True)
    standby = scheduler(leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    told = refused(api, "too-large")
    lists = len(proxy.seen(POD_LISTS))
    revoking = proxy.hold(REVOCATIONS, times=None)

    leader.kill()
    api.create(pod("web"))
    crash(api, leader)

    eventually(lambda: revoking.hits == 2)
    await_a_renewal(api)
    assert not standby.logged("leading")
    revoking.end()
    assert bound(api, "web") == "n"
    assert condition_of(api, "web").keys() == {"type", "status", *PROBED, "lastTransitionTime"}
    assert condition_of(api, "too-large") | PROBED == told | PROBED
    assert len(proxy.seen(POD_LISTS)) == lists


def test_a_namespace_whose_binds_cannot_be_revoked_holds_up_no_other(api, proxy, scheduler):
    api.create(node("n"), namespace("troubled"))
    leader = scheduler(leader_elect=True)
    standby = scheduler(leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    proxy.hold("/troubled/.*status", times=None)

    leader.kill()
    api.create(pod("web", namespace="troubled"), pod("bystander"))
    crash(api, leader)

    assert bound(api, "bystander") == "n"
    assert standby.logged("binds not revoked", pods=1)


def test_a_pod_that_outlived_its_namespace_holds_up_no_take_over_and_keeps_no_room(api, scheduler):
    api.create(node("n", cpu="1"), namespace("removed"))
    assert scheduler(leader_elect=True).stop() == 0
    api.patch("Lease", "spread-scheduler", {"metadata": {"annotations": None}})
    api.create(pod("orphan", namespace="removed", cpu="1"))
    target = "/api/v1/namespaces/removed"
    terminating = api.request("DELETE", target)
    api.request("PUT", f"{target}/finalize", terminating | {"spec": {"finalizers": []}})
    api.create(pod("bystander", cpu="1"))

    scheduler(leader_elect=True, until="ready")

    assert bound(api, "bystander") == "n"


@pytest.mark.since("1.34")  # older servers take a paged list from storage
def test_a_list_from_the_servers_cache_is_proven_current_before_anything_is_decided(
    api, proxy, scheduler, tmp_path
):
    few_are_many = "from spread_scheduler.kube import watch\nwatch.MANY = 1"
    api.create(pod("web"), pod("running", on="n"), node("n"))
    proof = proxy.hold(REVOCATIONS)
    options = {"kubeconfig": proxy.kubeconfig(), "env": starting_with(few_are_many, tmp_path)}
    scheduler(leader_elect=True, until="ready", **options)

    eventually(lambda: proof.hits)
    await_a_renewal(api)
    assert proxy.seen(f"{POD_READS}.*NotOlderThan")
    assert not proxy.seen(BINDS)
    proof.end()
    assert bound(api, "web") == "n"


def test_a_leader_that_cannot_renew_stops_before_another_leads(api, proxy, scheduler):
    api.create(node("n"))
    leader = scheduler(leader_elect=True, kubeconfig=proxy.kubeconfig())
    standby = scheduler(leader_elect=True, until="ready")
    proxy.drop("/leases")
    proxy.answer(429, BINDS, times=None)
    api.create(pod("resent"))

    stopped = leader.wait_for("not leading")
    api.create(pod("new"))
    taken_over = standby.wait_for("leading")

    assert (bound(api, "resent"), bound(api, "new")) == ("n", "n")
    assert not proxy.seen("/new/binding")
    assert stopped["level"] == "warning"
    assert time_of(stopped) < time_of(taken_over)
    assert proxy.seen(BINDS)[-1].at < time_of(taken_over)
