"""The chart's webhook with no cert-manager, served by the chart's pods with the chart's roles."""

from base64 import b64decode

import pytest

from spread_scheduler.sandbox.binaries import is_at_least
from tests.cluster.admission.pods import (
    DEFAULT,
    DEVICE_GATE,
    GPUS,
    LABEL,
    OURS,
    assert_takes_only_the_pods_that_it_should,
    ordinary,
    scheduler_given,
)
from tests.cluster.install import duties
from tests.cluster.install.release import Release
from tests.cluster.observe import bound, eventually
from tests.objects import namespace

HAS_DEVICES = is_at_least("1.34")
CONFIGURATION = "MutatingWebhookConfiguration", f"spread-scheduler.{OURS}"
VALUES = {
    "admissionWebhook": {"enabled": True},
    "networkPolicy": {"enabled": True},
    "fullnameOverride": "placer",
    "serviceAccount": {"name": "robot", "annotations": {"note": "1"}},
    "commonLabels": {"team": "platform"},
}


@pytest.fixture
def plane_options(audit):
    return {"apiserver_flags": [*audit.flags, *[DEVICE_GATE] * HAS_DEVICES]}


def webhook(api):
    [only] = api.get(*CONFIGURATION)["webhooks"]
    return only


def route_to(api, release, replica):
    """No kube-proxy runs here, and an endpoint cannot be a loopback address."""
    hook = webhook(api)
    target = hook["clientConfig"]["service"]
    [port] = api.get("Service", target["name"], target["namespace"])["spec"]["ports"]
    assert port["port"] == target["port"]
    ports = {each["name"]: each["containerPort"] for each in replica.container["ports"]}
    target["port"] = ports[port["targetPort"]]
    alias = {"type": "ExternalName", "externalName": replica.ip}
    api.patch("Service", target["name"], {"spec": alias}, release.namespace)
    api.patch(*CONFIGURATION, {"webhooks": [hook]})


def test_from_install_to_uninstall(plane, api, start, audit):
    api.create(namespace("shop", {LABEL: OURS}), namespace("jobs", {LABEL: "batch"}))
    api.create([GPUS] * HAS_DEVICES)
    duties.add_nodes(api)
    release = Release(plane).install(**VALUES)
    assert f"kubectl label namespace NAME {LABEL}={OURS}" in release.notes
    assert scheduler_given(api, ordinary()) == DEFAULT

    leader, standby = start(release)
    eventually(lambda: leader.passes_its_probes() and standby.passes_its_probes())
    bundle = webhook(api)["clientConfig"]["caBundle"]
    assert b64decode(bundle).count(b"BEGIN CERTIFICATE") == 2
    release.upgrade(**VALUES)
    assert webhook(api)["clientConfig"]["caBundle"] == bundle

    route_to(api, release, standby)
    eventually(lambda: scheduler_given(api, ordinary()) == OURS)
    if HAS_DEVICES:
        assert_takes_only_the_pods_that_it_should(api)
    api.create(ordinary())
    bound(api, "web", "shop")
    assert (
        'spread_scheduler_admission_reviews_total{result="assigned"}' in standby.get("/metrics")[1]
    )
    assert audit.refused() == set()

    release.uninstall()
    eventually(lambda: scheduler_given(api, ordinary()) == DEFAULT)
