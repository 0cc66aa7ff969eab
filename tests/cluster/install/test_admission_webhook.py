"""The chart's webhook with no cert-manager, served by the chart's pods with the chart's roles."""

import re
from base64 import b64decode

import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.binaries import is_at_least
from tests.cluster.admission.pods import (
    CLAIMS,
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
from tests.cluster.install.tunnel import CONFIGURATION
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.observe import bound, eventually
from tests.objects import namespace, pod

HAS_DEVICES = is_at_least("1.34")
VALUES = {
    "networkPolicy": {"enabled": True},
    "fullnameOverride": "placer",
    "serviceAccount": {"name": "robot", "annotations": {"note": "1"}},
    "commonLabels": {"team": "platform"},
}


@pytest.fixture
def plane_options(audit, tunnel):
    return {"apiserver_flags": [*audit.flags, *tunnel.flags, *[DEVICE_GATE] * HAS_DEVICES]}


def ca_bundle(api):
    [bundle] = {each["clientConfig"]["caBundle"] for each in api.get(*CONFIGURATION)["webhooks"]}
    return b64decode(bundle)


def calls(api):
    """For pods, as the API server has counted them."""
    metrics = api.run(api.client.request("GET", "/metrics")).decode()
    counts = r'^apiserver_admission_webhook_request_total{.*name="(?:labelled|named)-.* (\d+)$'
    return sum(map(int, re.findall(counts, metrics, re.MULTILINE)))


def assert_may_change_only_the_bundle(ours):
    first, *others = ours.get(*CONFIGURATION)["webhooks"]
    changes = [
        {"rules": [first["rules"][0] | {"resources": ["secrets"]}]},
        {"namespaceSelector": {}},
        {"failurePolicy": "Fail"},
        {"clientConfig": {"service": first["clientConfig"]["service"] | {"name": "other"}}},
    ]
    one_more = [first, *others, first | {"name": "more.example.com"}]
    for webhooks in [one_more, *([first | change, *others] for change in changes)]:
        with pytest.raises(ApiError, match="may change only the caBundle"):
            ours.patch(*CONFIGURATION, {"webhooks": webhooks})


def test_from_install_to_uninstall(plane, api, start, route_to, audit, tmp_path):
    api.create(namespace("shop", {LABEL: OURS}), namespace("jobs", {LABEL: "batch"}))
    api.create([GPUS] * HAS_DEVICES)
    duties.add_nodes(api)
    release = Release(plane).install(**VALUES)
    assert f"kubectl label namespace NAME {LABEL}={OURS}" in release.notes
    assert scheduler_given(api, ordinary()) == DEFAULT

    leader, standby = start(release)
    eventually(lambda: leader.passes_its_probes() and standby.passes_its_probes())
    bundle = ca_bundle(api)
    assert bundle.count(b"BEGIN CERTIFICATE") == 2
    release.upgrade(**VALUES)
    assert ca_bundle(api) == bundle

    route_to(standby)
    eventually(lambda: scheduler_given(api, ordinary()) == OURS)
    if HAS_DEVICES:
        assert_takes_only_the_pods_that_it_should(api)
    api.create(ordinary())
    bound(api, "web", "shop")
    assert (
        'spread_scheduler_admission_reviews_total{result="assigned"}' in standby.get("/metrics")[1]
    )
    assert audit.refused() == set()

    for elsewhere in ("default", "jobs"):
        device = pod("web", namespace=elsewhere, resourceClaims=CLAIMS)
        assert scheduler_given(api, device) == DEFAULT
    before = calls(api)
    for unseen in (ordinary("default"), ordinary("jobs"), pod("web", schedulerName="volcano")):
        scheduler_given(api, unseen)
    assert calls(api) == before
    scheduler_given(api, pod("web", namespace="shop"))
    assert calls(api) == before + 1

    token = plane.service_account_token("robot", release.namespace)
    with Api(kubeconfig(plane, tmp_path, {"token": token})) as ours:
        assert_may_change_only_the_bundle(ours)

    release.uninstall()
    eventually(lambda: scheduler_given(api, ordinary()) == DEFAULT)
