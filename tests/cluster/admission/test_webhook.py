"""The admission webhook, called by a real API server."""

import asyncio
import json
import ssl
import subprocess
from base64 import b64decode, b64encode
from datetime import timedelta
from http.client import HTTPSConnection

import pytest
import trustme

from spread_scheduler.sandbox.binaries import binary
from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.service.webhook import self_signed
from spread_scheduler.service.webhook.listener import MAX_REVIEW_BYTES
from tests.benchmarks.background import in_background
from tests.chart.rendering import only, pod_webhooks, render
from tests.cluster.admission.pods import (
    BY_NAME,
    DEFAULT,
    LABEL,
    OURS,
    limited_to_one,
    ordinary,
    scheduler_given,
)
from tests.cluster.observe import bound, eventually
from tests.objects import manifest, namespace, node, pod

CONFIGURATION = "MutatingWebhookConfiguration"


def register(api, authority, **ports):
    """The chart's webhook, once for each replica, in a namespace of that replica's name."""
    chart = only(CONFIGURATION, render(admissionWebhook={"enabled": True, "timeoutSeconds": 2}))
    bundle = {"caBundle": b64encode(authority.cert_pem.bytes()).decode()} if authority else {}
    webhooks = [
        pod_webhooks([chart])[0]
        | {
            "name": f"{name}.example.com",
            "namespaceSelector": {"matchLabels": {LABEL: name}},
            "clientConfig": {"url": f"https://{LOOPBACK}:{port}/assign", **bundle},
        }
        for name, port in ports.items()
    ]
    api.create([namespace(name, {LABEL: name}) for name in ports], chart | {"webhooks": webhooks})


def soon_gives(api, scheduler_name, *namespaces):
    for name in namespaces:
        eventually(lambda name=name: scheduler_given(api, ordinary(name)) == scheduler_name)


def connection(port, authority):
    tls = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    return HTTPSConnection(LOOPBACK, port, context=tls, timeout=60)


def post(port, authority, body, headers=None):
    opened = connection(port, authority)
    try:
        opened.request("POST", "/assign", body, headers or {})
        reply = opened.getresponse()
        return reply.status, reply.read()
    finally:
        opened.close()


def test_pods_are_ours_only_while_a_leader_can_schedule(api, replica, authority, proxy):
    api.create(node("a1"))
    leader = replica(leader_elect=True)
    no_take_over = proxy.answer(500, "PUT .*/leases/", times=None)
    standby = replica(leader_elect=True, until="ready", kubeconfig=proxy.kubeconfig())
    register(api, authority, leader=leader.port, standby=standby.port)
    soon_gives(api, OURS, "leader", "standby")

    leader.pause()
    assert scheduler_given(api, ordinary("leader")) == DEFAULT
    soon_gives(api, DEFAULT, "standby")
    leader.resume()
    soon_gives(api, OURS, "leader", "standby")

    leader.kill()
    assert scheduler_given(api, ordinary("leader")) == DEFAULT
    soon_gives(api, DEFAULT, "standby")
    no_take_over.end()
    standby.wait_for("leading")
    soon_gives(api, OURS, "standby")
    api.create(ordinary("standby"))
    assert bound(api, "web", "standby") == "a1"

    assert standby.stop() == 0
    assert scheduler_given(api, ordinary("standby")) == DEFAULT


def test_a_standby_knows_of_a_leader_that_renews_but_cannot_see(api, replica, authority, proxy):
    leader = replica(leader_elect=True, kubeconfig=proxy.kubeconfig())
    standby = replica(leader_elect=True, until="ready")
    register(api, authority, leader=leader.port, standby=standby.port)
    soon_gives(api, OURS, "leader", "standby")

    fault = proxy.answer(500, "GET /api/v1/nodes", times=None)
    proxy.cut_watches("/nodes")
    soon_gives(api, DEFAULT, "leader", "standby")
    assert not leader.logged("not leading")
    fault.end()
    soon_gives(api, OURS, "leader", "standby")


def test_a_leader_that_may_not_bind_takes_no_pod(plane, api, replica, authority):
    rbac = "rbac.authorization.k8s.io"
    reads = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}
    api.create(
        manifest("ClusterRole", "tester", rules=[reads]),
        manifest(
            "ClusterRoleBinding",
            "tester",
            roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": "tester"},
            subjects=[{"apiGroup": rbac, "kind": "User", "name": "tester"}],
        ),
    )
    port = replica(kubeconfig=plane.user_kubeconfig("tester")).port
    review = json.dumps({"request": {"uid": "1", "object": ordinary()}})
    eventually(lambda: b"no permission to bind" in post(port, authority, review)[1])
    patch = json.loads(post(port, authority, review)[1])["response"]["patch"]
    assert [each["path"] for each in json.loads(b64decode(patch))] == ["/metadata/annotations"]


def test_warnings_refusals_and_a_renewed_certificate(
    plane, api, replica, authority, issue, tmp_path
):
    running = replica()
    register(api, authority, shop=running.port)
    soon_gives(api, OURS, "shop")

    device = json.dumps(limited_to_one(BY_NAME, pod("device", namespace="shop")))
    create = binary("kubectl"), "create", "-f-", f"--kubeconfig={plane.kubeconfig}"
    told = subprocess.run(create, input=device, capture_output=True, text=True, check=True).stderr
    assert "Warning: spread-scheduler does not allocate devices" in told
    assert api.get("Pod", "device", "shop")["spec"]["schedulerName"] == DEFAULT

    for body in (b"", b"{", b"[]", b"{}", b'{"request": {}}', b"\xff", b'{"a":' + b"[" * 10**5):
        assert post(running.port, authority, body)[0] == 400
    announced = {"Content-Length": str(MAX_REVIEW_BYTES + 1)}
    assert post(running.port, authority, b"", announced)[0] == 413
    assert post(running.port, authority, iter([b" " * (MAX_REVIEW_BYTES + 1)]))[0] == 413

    (tmp_path / "tls.key").write_text("half written")
    running.wait_for("webhook certificate not renewed")
    assert post(running.port, authority, b"")[0] == 400
    successor = trustme.CA()
    issue(successor)
    eventually(lambda: len(running.logged("webhook certificate loaded")) == 2)
    assert post(running.port, successor, b"")[0] == 400
    assert running.stop() == 0
    assert not running.logged(level="error")


def test_a_replicas_own_certificate_is_trusted_before_it_is_served(api, monkeypatch):
    monkeypatch.setattr(self_signed, "LIFETIME", timedelta(seconds=4))
    monkeypatch.setattr(self_signed, "CHECK_SECONDS", 0.1)
    monkeypatch.setattr(self_signed, "SPREAD_SECONDS", 0.2)
    certificate = self_signed.SelfSigned(api.client, OURS)
    served = []

    def bundle():
        [webhook] = api.get(CONFIGURATION, f"spread-scheduler.{OURS}")["webhooks"]
        return b64decode(webhook["clientConfig"].get("caBundle", ""))

    async def listen():
        server = await asyncio.start_server(
            lambda _, writer: writer.close(), LOOPBACK, port, ssl=certificate.tls
        )
        async with server:
            await certificate.keep_current()

    def has_served_three():
        pem = ssl.get_server_certificate((LOOPBACK, port))
        if pem.encode() not in bundle():
            pytest.fail("it served a certificate that the API server does not trust")
        served.append(pem)
        return len(set(served)) >= 3

    with reserved_port() as port, in_background(api, listen()):
        register(api, None, shop=port)
        eventually(bundle)
        eventually(lambda: certificate._served is not None)
        eventually(has_served_three)
        eventually(lambda: served[0].encode() not in bundle())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--webhook-certs=."], "--webhook-certs needs --webhook-address"),
        (["--webhook-address=9443"], "--webhook-address cannot be '9443'"),
        ([f"--webhook-address={LOOPBACK}:0", "--webhook-certs=absent"], "absent/tls.crt: No such"),
    ],
)
def test_a_wrong_flag_is_named(scheduler, flags, cause):
    process = scheduler(*flags, until=None)
    assert process.wait() == 2
    assert cause in process.output()
