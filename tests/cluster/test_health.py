"""/healthz, /readyz and /metrics of the running operator."""

from contextlib import closing
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from tests.cluster.observe import (
    bound,
    condition_of,
    events_of,
    eventually,
    eventually_passes,
    refused,
)
from tests.objects import node, pod, priority_class

PATIENCE, LEASE_POLLS_A_SECOND = 2, 2
IMPATIENT = f"""
from spread_scheduler.service import server
server.STUCK_AFTER = {PATIENCE}
"""
HANGING_DECISION = """
import asyncio
from spread_scheduler.service.loop import Loop
Loop._take_turn = lambda *_: asyncio.Event().wait()
"""
DYING_TASK = """
from spread_scheduler.service import conditions
conditions.mark_unscheduled = lambda *_: 1 / 0
"""
FAULTY_BIND = """
from spread_scheduler.service import binder
bind, failures = binder.bind, [ZeroDivisionError()] * 2
async def faulty(client, pod, *rest, **keywords):
    if pod.name == "cursed" and failures:
        raise failures.pop()
    return await bind(client, pod, *rest, **keywords)
binder.bind = faulty
"""
PICKY_READER = """
from spread_scheduler.service import informers
parse_pod = informers.parse_pod
def picky(pod):
    if "cursed" in pod.metadata.labels:
        raise ValueError("it is cursed")
    return parse_pod(pod)
informers.parse_pod = picky
"""
FAULTY_RULE = """
from spread_scheduler.scheduling.algorithm import Algorithm
decide = Algorithm.decide
Algorithm.decide = lambda self, pod: 1 / 0 if pod.name == "cursed" else decide(self, pod)
"""


@pytest.fixture
def port():
    with reserved_port() as free:
        yield free


@pytest.fixture
def serving(scheduler, port, tmp_path):
    """Starts the scheduler with its HTTP server, and with `defect` run before it."""

    def start(defect="", **options):
        (tmp_path / "sitecustomize.py").write_text(defect)
        env = {"PYTHONPATH": str(tmp_path)}
        return scheduler(f"--http-address={LOOPBACK}:{port}", env=env, **options)

    return start


def get(port, route):
    with closing(HTTPConnection(LOOPBACK, port, timeout=60)) as server:
        server.request("GET", route)
        reply = server.getresponse()
        return reply.status, reply.read().decode().strip()


def metric(port, name, label=None):
    """Its value; or, given a label, the sum for each value of that label."""
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    totals = {}
    for sample in (sample for family in families for sample in family.samples):
        if sample.name == name:
            key = sample.labels.get(label)
            totals[key] = totals.get(key, 0) + sample.value
    return totals if label else totals[None]


def test_it_is_ready_once_every_kind_is_listed(api, proxy, serving, port):
    api.create(node("n"), pod("web"))
    held = proxy.hold("/storageclasses", times=None)
    running = serving(kubeconfig=proxy.kubeconfig(), until="starting")

    eventually(lambda: get(port, "/readyz") == (503, "not yet listed: storageclasses"))
    assert get(port, "/healthz") == (200, "ok")
    assert not running.logged("leading")

    held.end()
    assert bound(api, "web")
    assert get(port, "/readyz") == (200, "ok")


def outlast_patience(proxy):
    """Counts the scheduler's own polls of the Lease, so the time has passed for it too."""
    enough = len(proxy.seen("/leases")) + PATIENCE * LEASE_POLLS_A_SECOND + 2
    eventually(lambda: len(proxy.seen("/leases")) >= enough)


def test_a_standby_is_healthy_and_ready_and_says_when_it_leads(proxy, scheduler, serving, port):
    leader = scheduler(leader_elect=True)
    standby = serving(IMPATIENT, leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    outlast_patience(proxy)
    assert get(port, "/healthz") == get(port, "/readyz") == (200, "ok")
    assert metric(port, "leader_election_master_status", "name") == {"spread-scheduler": 0}

    leader.stop()

    standby.wait_for("leading")
    assert metric(port, "leader_election_master_status") == 1


def test_it_stays_healthy_while_the_api_server_is_away(proxy, serving, port):
    serving(IMPATIENT, leader_elect=True, kubeconfig=proxy.kubeconfig())
    eventually(lambda: proxy.open_watches("/nodes"))

    away = proxy.drop("")
    proxy.cut_watches()

    eventually(lambda: metric(port, "spread_scheduler_cache_fresh") == 0)
    outlast_patience(proxy)
    assert get(port, "/healthz") == (200, "ok")
    assert metric(port, "rest_client_requests_total", "code")["<error>"] > 0
    away.end()
    eventually(lambda: metric(port, "spread_scheduler_cache_fresh") == 1)


def test_a_stuck_loop_is_unhealthy(api, serving, port):
    serving(IMPATIENT + HANGING_DECISION)

    eventually(lambda: get(port, "/healthz") == (503, "the scheduling loop is stuck"))


def test_a_dead_task_is_unhealthy_and_ends_the_process(api, proxy, serving, port):
    running = serving(DYING_TASK, leader_elect=True, kubeconfig=proxy.kubeconfig())
    hand_over = proxy.hold("/leases", times=None)

    api.create(pod("web"))

    assert "ZeroDivisionError" in running.wait_for("task died")["exception"]
    status, text = get(port, "/healthz")
    assert (status, text.partition(":")[0]) == (503, "a task has died")
    hand_over.end()
    assert running.wait() == 1


def test_a_pod_that_breaks_a_rules_code_stops_no_other(api, serving, port):
    api.create(node("n"), pod("cursed"), pod("web"))
    serving(FAULTY_RULE)

    assert bound(api, "web")
    assert refused(api, "cursed")["reason"] == "SchedulerError"
    assert get(port, "/healthz") == (200, "ok")
    assert metric(port, "scheduler_schedule_attempts_total", "result")["error"] > 0


def test_a_bug_in_one_pods_bind_stops_no_other_and_that_pod_is_tried_again(api, serving, port):
    api.create(node("n"), pod("cursed"), pod("web"))
    running = serving(FAULTY_BIND)

    assert (bound(api, "web"), bound(api, "cursed")) == ("n", "n")
    errors = running.logged("scheduling error", pod="default/cursed")
    assert ["ZeroDivisionError" in error["exception"] for error in errors] == [True, True]
    assert get(port, "/healthz") == (200, "ok")


def test_a_pod_that_cannot_be_read_is_told_why_and_is_bound_once_it_can_be(api, serving):
    cursed = {"cursed": "yes"}
    api.create(node("n", cpu="1"), pod("listed", cursed), pod("changed", cpu="2"))
    api.create(pod("theirs", cursed, schedulerName="default-scheduler"))
    serving(PICKY_READER)
    refused(api, "changed")

    api.create(pod("watched", cursed))
    api.patch("Pod", "changed", {"metadata": {"labels": cursed}})

    def all_are_told():
        for name in ("listed", "watched", "changed"):
            condition = refused(api, name)
            assert condition["reason"] == "SchedulerError"
            assert condition["message"] == "The scheduler cannot read this pod: it is cursed"

    eventually_passes(all_are_told)
    eventually(lambda: events_of(api, "watched", "FailedScheduling"))
    assert condition_of(api, "theirs") is None
    api.patch("Pod", "listed", {"metadata": {"labels": None}})
    assert bound(api, "listed") == "n"


def test_a_port_in_use_stops_the_start_with_one_line(serving):
    serving()

    second = serving(until=None)

    assert second.wait() == 2
    [line] = second.output().splitlines()
    assert "cannot listen on" in line


@pytest.mark.usefixtures("kubelet")
def test_metrics_count_what_happened(api, serving, port):
    api.create(node("n", cpu="2"), priority_class("high", 100))
    running = serving()
    api.create(pod("victim", cpu="2"), pod("too-large", cpu="9"))
    api.create(pod("gated", schedulingGates=[{"name": "example.com/wait"}]))
    bound(api, "victim")
    api.create(pod("urgent", cpu="1", priorityClassName="high"))
    running.wait_for("scheduled", pod="default/urgent")

    def all_add_up():
        refusals = len(running.logged("unschedulable"))
        attempts = {"scheduled": 2, "unschedulable": refusals, "error": 0}
        queues = {"active": 0, "backoff": 0, "unschedulable": 1, "gated": 1}
        sizes = {"nodes": 1, "pods": 1, "assumed_pods": 0}
        timed = "scheduler_scheduling_attempt_duration_seconds_count"
        assert metric(port, "scheduler_schedule_attempts_total", "result") == attempts
        assert metric(port, timed, "result") == attempts
        assert metric(port, "scheduler_scheduling_algorithm_duration_seconds_count") == 2 + refusals
        assert metric(port, "scheduler_pending_pods", "queue") == queues
        assert metric(port, "scheduler_cache_size", "type") == sizes

    eventually_passes(all_add_up)
    assert metric(port, "scheduler_pod_scheduling_attempts_count") == 2
    assert metric(port, "scheduler_pod_scheduling_sli_duration_seconds_count", "attempts")["1"] == 1
    assert metric(port, "scheduler_preemption_attempts_total") == 1
    assert metric(port, "scheduler_preemption_victims_sum") == 1
    assert metric(port, "rest_client_requests_total", "method")["DELETE"] == 1
    assert metric(port, "spread_scheduler_events_dropped_total") == 0
    assert metric(port, "process_resident_memory_bytes") > 0
    assert not any(name in get(port, "/metrics")[1] for name in ("urgent", "too-large"))
