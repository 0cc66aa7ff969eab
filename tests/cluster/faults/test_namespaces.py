"""Every write of one namespace hangs or is refused, and another namespace does not notice."""

import pytest

from tests.cluster.observe import bound, events_of, eventually, refused
from tests.cluster.webhook import webhook
from tests.objects import manifest, namespace, node, pod, pods, priority_class

# A pod with a claim is nominated first, and that write passes so that the claim's is reached.
TROUBLED = r"^(?!GET .*\?|.*/db-\d/status).*/namespaces/troubled/"
# More than any limit on writes that are in flight.
PODS, PREEMPTORS = 300, 20


def full_nodes(name, count, within):
    """Only a preemptor from `urgent` can use them."""
    for index in range(count):
        yield node(f"{name}-{index}", cpu="1", labels={"for": name})
        yield pod(f"victim-{index}", namespace=within, on=f"{name}-{index}", cpu="1")


def urgent(name, within):
    wants = {"cpu": "1", "priorityClassName": "high", "nodeSelector": {"for": within}}
    return pod(name, namespace=within, **wants)


def with_claim(name, within):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "late",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    claim = manifest("PersistentVolumeClaim", name, spec=spec)
    claim["metadata"]["namespace"] = within
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
    return [claim, pod(name, namespace=within, volumes=volumes, nodeSelector={"for": "all"})]


def test_whatever_becomes_of_one_namespaces_writes_anothers_are_made(api, proxy, scheduler):
    late = {"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"}
    api.create(
        namespace("troubled"),
        priority_class("high", 100),
        manifest("StorageClass", "late", **late),
        node("roomy", pods=1000, labels={"for": "all"}),
    )
    api.create_many(full_nodes("troubled", PREEMPTORS, "troubled"))
    api.create_many(full_nodes("default", 2, "default"))
    api.create_many(pods(PODS, "web", namespace="troubled", nodeSelector={"for": "all"}))
    api.create_many(pods(20, "too-large", namespace="troubled", cpu="99"))
    api.create_many(urgent(f"urgent-{index}", "troubled") for index in range(PREEMPTORS))
    api.create(*(with_claim(f"db-{index}", "troubled") for index in range(5)))

    def a_bystander_gets_every_kind_of_write(name):
        api.create(pod(f"{name}-plain"), pod(f"{name}-large", cpu="99"), urgent(name, "default"))
        api.create(with_claim(f"{name}-db", "default"))
        eventually(lambda: events_of(api, f"{name}-plain", "Scheduled"))
        assert refused(api, f"{name}-large")["reason"] == "Unschedulable"
        victim = running.wait_for("preempted", preemptor=f"default/{name}")["pod"]
        api.delete("Pod", victim.removeprefix("default/"))
        assert bound(api, name)
        eventually(lambda: "selected-node" in str(api.get("PersistentVolumeClaim", f"{name}-db")))

    hanging = proxy.hold(TROUBLED, times=None)
    running = scheduler(kubeconfig=proxy.kubeconfig())
    for write in ("/binding", "/status", "/events", "/persistentvolumeclaims/", "/urgent-"):
        eventually(lambda write=write: proxy.seen(f"{TROUBLED}.*{write[1:]}"))
    a_bystander_gets_every_kind_of_write("first")

    failing = proxy.answer(500, TROUBLED, times=None)
    hanging.end()
    eventually(lambda: failing.hits > PODS)
    a_bystander_gets_every_kind_of_write("second")

    failing.end()
    eventually(lambda: len(api.list("Pod", "troubled", fields="spec.nodeName=roomy")) == PODS)


@pytest.mark.long
def test_a_webhook_that_never_answers_and_fails_open_lets_a_bind_through(plane, api, scheduler):
    api.create(node("n"))
    with webhook(plane, "default", "pods/binding", seconds=60, failurePolicy="Ignore") as hook:
        running = scheduler()
        api.create(pod("web"))

        assert bound(api, "web") == "n"
        assert hook.reviewed == ["web"]
        assert not running.logged("resending bind")
