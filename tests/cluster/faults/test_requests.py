"""Binds are lost, refused, delayed or overtaken in the middle of a burst."""

import json
import time
from itertools import pairwise

import pytest

from spread_scheduler.kube.client import ApiError
from tests.cluster.faults.burst import BINDS, LATE_BINDS, NODES, POD_READS, assert_all_is_well
from tests.cluster.observe import eventually, node_of, refused
from tests.objects import pod

pytestmark = pytest.mark.usefixtures("leader")

WRITES = "^(POST|PATCH|PUT) "
# Eight pods that get a node before the left-over ones have their turn.
A_FEW_BINDS = "POST .*/pods/late-[0-3]-[^/]*/binding"


def test_binds_succeed_and_their_replies_are_lost(api, proxy, burst):
    burst.run_to_the_middle()
    proxy.silence_watches(POD_READS)  # or the watch would tell at once what the reply did not
    lost = proxy.lose_reply(BINDS, times=30)

    burst.go_on_into_the_faults()

    assert_all_is_well(api)
    assert lost.hits == 30


def test_binds_are_throttled(api, proxy, burst):
    burst.run_to_the_middle()
    throttled = proxy.answer(429, WRITES, times=80, retry_after=1)

    released = time.monotonic()
    burst.go_on_into_the_faults()

    assert_all_is_well(api)
    assert throttled.hits == 80
    binds = sorted(proxy.seen(BINDS), key=lambda request: (request.line, request.at))
    pauses = [b.at - max(a.at, released) for a, b in pairwise(binds) if a.line == b.line]
    assert min(pauses) >= 1


def test_writes_are_answered_5xx_whether_or_not_they_were_applied(api, proxy, burst):
    burst.run_to_the_middle()
    faults = [
        proxy.answer(504, BINDS, times=15, forward=True),
        proxy.answer(500, WRITES, times=20),
        proxy.answer(502, WRITES, times=20, text="<html>Bad Gateway</html>"),
    ]

    burst.go_on_into_the_faults()

    assert_all_is_well(api)
    assert [fault.hits for fault in faults] == [15, 20, 20]


def test_binds_are_answered_504_and_403_and_arrive_when_others_have_their_room(api, proxy, burst):
    proxy.answer(504, A_FEW_BINDS, times=8, retry_after=1)
    forbidden = proxy.answer(403, A_FEW_BINDS, times=None)
    burst.run_to_the_middle()
    burst.go_on()
    eventually(lambda: len(api.list("Pod", fields="spec.nodeName!=")) == 2 * NODES)

    for request in proxy.seen(A_FEW_BINDS)[:8]:
        with pytest.raises(ApiError, match="ResourceVersion in precondition"):
            api.request(*request.line.split(), json.loads(request.body))

    forbidden.end()
    assert_all_is_well(api)


def test_pods_are_changed_while_their_binds_are_in_flight(api, burst):
    burst.run_to_the_middle()
    chosen = burst.in_flight()
    for name in chosen:
        api.patch("Pod", name, {"metadata": {"annotations": {"example.com/seen": "yes"}}})

    burst.go_on()

    assert_all_is_well(api)
    assert {name: node_of(api, name) for name in chosen} == chosen


def test_binds_hang_and_are_applied_when_all_else_is_bound(api, proxy, burst):
    stuck = proxy.hold(A_FEW_BINDS, times=None)
    burst.run_to_the_middle()
    burst.go_on()
    eventually(lambda: len(api.list("Pod", fields="spec.nodeName!=")) == 2 * NODES - 8)
    assert stuck.hits == 8

    stuck.end()
    eventually(lambda: all(request.status for request in proxy.seen(A_FEW_BINDS)))

    assert_all_is_well(api)


def test_pods_are_recreated_under_their_names_while_their_binds_are_in_flight(api, proxy, burst):
    burst.run_to_the_middle()
    stale = proxy.seen(LATE_BINDS)[:8]
    names = [json.loads(request.body)["metadata"]["name"] for request in stale]
    for name in names:
        api.delete("Pod", name)
    api.create([pod(name, {"app": "big"}, cpu="2") for name in names[:4]])
    api.create([pod(name, {"app": "too-big"}, cpu="4") for name in names[4:]])

    burst.go_on()

    assert_all_is_well(api)
    eventually(lambda: all(request.status for request in stale))
    assert [request.status for request in stale] == [409] * 8
    assert "Insufficient cpu" in refused(api, names[-1])["message"]
