"""The scheduler loses sight of the cluster in the middle of a burst."""

from spread_scheduler.kube.listing import PAGE_SIZE
from tests.cluster.faults.burst import BINDS, NODE_READS, POD_READS, assert_all_is_well, pairs
from tests.cluster.observe import events_of, eventually, eventually_passes
from tests.objects import pods

GONE = 5


def test_every_watch_goes_silent(api, proxy, burst, leader):
    burst.run_to_the_middle()

    proxy.silence_watches()
    burst.go_on()
    api.delete("Pod", "early-0-big")
    api.create_many(pairs("unseen", 2))

    assert_all_is_well(api)
    assert proxy.seen(f"{POD_READS}.*timeoutSeconds=1&"), "the watch never had to catch up"


def test_a_list_token_expires(api, proxy, burst, leader):
    api.create_many(pods(PAGE_SIZE, "another", schedulerName="another-scheduler"))
    burst.run_to_the_middle()
    proxy.expire_watch(POD_READS)
    expired = proxy.expire_list_token(POD_READS, times=2)

    proxy.cut_watches(POD_READS)
    leader.wait_for("watch broken", resource="pods")
    burst.go_on()

    assert_all_is_well(api)
    eventually(lambda: expired.hits == 2)


def test_pods_and_nodes_are_deleted_while_the_watches_are_down_for_too_long(
    api, proxy, burst, leader
):
    burst.run_to_the_middle()
    down = proxy.drop(f"{POD_READS}|{NODE_READS}")
    proxy.cut_watches()
    for resource in ("pods", "nodes"):
        leader.wait_for("watch broken", resource=resource)
    burst.go_on()

    def no_bind_waits_for_a_seat():
        """A bind hands its seat on before its event is posted."""
        told = {event["regarding"]["name"] for event in events_of(api, reason="Scheduled")}
        assert burst.in_flight().keys() <= told

    eventually_passes(no_bind_waits_for_a_seat)
    binds_sent = len(proxy.seen(BINDS))

    bound = api.list("Pod", fields="spec.nodeName!=")
    gone = sorted({one["spec"]["nodeName"] for one in bound})[:GONE]
    for name in gone:
        api.delete("Node", name)
    for index, one in enumerate(bound):
        if one["spec"]["nodeName"] in gone or index % 8 == 0:
            api.delete("Pod", one["metadata"]["name"])
    api.delete("Pod", api.list("Pod", fields="spec.nodeName=")[0]["metadata"]["name"])
    api.create_many(pairs("unseen", 10))
    assert len(proxy.seen(BINDS)) == binds_sent
    too_old = [proxy.expire_watch(POD_READS), proxy.expire_watch(NODE_READS)]
    down.end()

    assert_all_is_well(api)
    assert [fault.hits for fault in too_old] == [1, 1]
