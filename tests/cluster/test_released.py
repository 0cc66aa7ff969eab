"""The released events, conditions, annotations, log lines, metrics and routes of `run`."""

from contextlib import closing
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from tests.cluster.observe import bound, events_of, eventually_passes
from tests.objects import anti_affinity, node, pod, priority_class, replica_set, term
from tests.released.recording import assert_kept, recorded

RELEASED = recorded("service")
WEB = {"app": "web"}


def ours(name, labels=None, cpu="1", **rest):
    return pod(name, labels, cpu=cpu, schedulerName="even", **rest)


def ranked(rank):
    cost = "controller.kubernetes.io/pod-deletion-cost"
    return {"spread-scheduler/zone-rank": str(rank), cost: str(-rank)}


def get(port, route):
    with closing(HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
        connection.request("GET", route)
        reply = connection.getresponse()
        assert reply.status == 200, route
        return reply.read().decode()


def label_sets(metrics):
    """By name and type. A histogram has the label sets of its count."""
    return {
        family.name: {
            family.type: [
                sample.labels
                for sample in family.samples
                if family.type != "histogram" or sample.name.endswith("_count")
            ]
        }
        for family in text_string_to_metric_families(metrics)
    }


def create_cluster(api):
    """Zone b is full, so the ReplicaSet `web` has all its pods in zone a."""
    api.create(
        priority_class("high", 100),
        node("a1", "a"),
        node("b1", "b", cpu="1"),
        pod("victim", on="b1", cpu="1"),
        pod("db", {"app": "db"}, on="a1"),
        [ours(f"web-{n}", WEB, on="a1", annotations=ranked(n)) for n in (0, 1)],
        replica_set("web", 3, cpu="1", schedulerName="even"),
    )

    def has_adopted_two_pods_and_made_one():
        replicas = api.list("Pod", labels="app=web")
        assert ["ownerReferences" in one["metadata"] for one in replicas] == [True] * 3

    eventually_passes(has_adopted_two_pods_and_made_one)


@pytest.mark.since("1.34")
def test_what_a_running_scheduler_shows(api, proxy, scheduler):
    create_cluster(api)
    proxy.answer(403, "POST .*/pods/plain/binding")
    proxy.drop("POST .*/pods/misspelt/binding", times=1)
    with reserved_port() as port:
        running = scheduler(
            f"--http-address={LOOPBACK}:{port}",
            leader_elect=True,
            kubeconfig=proxy.kubeconfig(),
            schedulerName="even",
        )
        to_bind = api.create(
            ours("plain"),
            ours("relaxed", affinity=anti_affinity(term({"app": "db"}), term({"app": "cache"}))),
            ours("misspelt", annotations={"spread-scheduler/spread-selectors": "some"}),
        )
        for one in to_bind + api.list("Pod", labels="app=web"):
            bound(api, one["metadata"]["name"])
        api.create(
            ours("too-big", cpu="99"),
            ours("with-device", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}]),
            ours("urgent", priorityClassName="high", nodeSelector={"kubernetes.io/hostname": "b1"}),
        )

        def shows_everything():
            assert_kept(RELEASED["events"], events_of(api))
            assert_kept(RELEASED["pods"], api.list("Pod"))
            assert_kept(RELEASED["metrics"], label_sets(get(port, "/metrics")))

        eventually_passes(shows_everything)
        assert get(port, "/healthz") == get(port, "/readyz") == "ok\n"
        assert running.stop() == 0

    assert_kept(RELEASED["log"], running.logged())
    assert_kept(RELEASED["lease"], api.get("Lease", "even"))
