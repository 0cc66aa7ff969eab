import asyncio
import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest

from spread_scheduler.kube.binding import Outcome, Result, bind
from spread_scheduler.kube.client import ApiError
from spread_scheduler.model import api as wire
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.sandbox.manifests import manifest, pod
from tests.cluster.kube.rights import grant
from tests.cluster.observe import condition_of, eventually, node_of

BINDS = "POST .*/binding"
ON_BINDS = {
    "apiGroups": [""],
    "apiVersions": ["v1"],
    "operations": ["CREATE"],
    "resources": ["pods/binding"],
}


class Binder:
    """Binds the pod `web` to the node n1."""

    def __init__(self, api, loop, client):
        self.api, self.loop, self.client = api, loop, client
        self.leading = True
        self.waiting = False
        self.retries = 0

    def create(self, **spec):
        self.api.create(pod("web", **spec))
        self.read()

    def read(self):
        self.pod = parse_pod(msgspec.convert(self.api.get("Pod", "web"), wire.Pod))

    def start(self, annotations=None):
        callbacks = {
            "guard": lambda: self.leading,
            "wait_for_guard": self._wait_to_lead,
            "on_retry": self._count_retry,
        }
        work = bind(self.client, self.pod, "n1", annotations, **callbacks)
        return self.loop.start(work)

    def bind(self, annotations=None):
        return self.start(annotations).result(timeout=60)

    def await_admission(self, words):
        """The server learns of a webhook or a policy some time after it is created."""

        def dry_run_is_denied():
            body = {"metadata": {"name": "web"}, "target": {"name": "n1"}}
            target = "/api/v1/namespaces/default/pods/web/binding"
            try:
                self.api.request("POST", target, body, params={"dryRun": "All"})
            except ApiError as error:
                return words in error.message
            return False

        eventually(dry_run_is_denied)

    async def _wait_to_lead(self):
        self.waiting = True
        while not self.leading:
            await asyncio.sleep(0.01)

    def _count_retry(self, error):
        self.retries += 1


@pytest.fixture
def binder(api, loop, client):
    return Binder(api, loop, client)


@pytest.fixture
def webhook(plane, api):
    """A real admission webhook. It denies every bind with the status that is put in it."""
    denial = {}

    class Deny(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = {"uid": review.pop("request")["uid"], "allowed": False, "status": denial}
            body = json.dumps(review | {"response": answer}).encode()
            self.send_response(200 if denial else 503)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.certificate, plane.certificate.with_suffix(".key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Deny) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        hook = {
            "name": "deny.example.com",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode(plane.certificate.read_bytes()).decode(),
            },
            "rules": [ON_BINDS],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        api.create(manifest("ValidatingWebhookConfiguration", "deny", webhooks=[hook]))
        yield denial
        api.delete("ValidatingWebhookConfiguration", "deny")
        server.shutdown()


def test_a_pod_is_bound_with_its_annotations(api, binder):
    binder.create()
    assert binder.bind({"example.com/rank": "1"}) == Outcome(Result.BOUND, "n1", "")
    assert node_of(api, "web") == "n1"
    assert api.get("Pod", "web")["metadata"]["annotations"] == {"example.com/rank": "1"}


@pytest.mark.parametrize(("node", "result"), [("n1", Result.BOUND), ("n10", Result.ELSEWHERE)])
def test_a_pod_that_is_bound_already_says_where(binder, node, result):
    binder.create(on=node)
    assert binder.bind()[:2] == (result, node)


def test_a_deleted_pod_is_gone(api, binder):
    binder.create()
    api.delete("Pod", "web")
    assert binder.bind().result is Result.GONE


def test_a_terminating_pod_is_gone(api, binder):
    binder.create()
    api.patch("Pod", "web", {"metadata": {"finalizers": ["example.com/keep"]}})
    api.delete("Pod", "web")
    binder.read()
    assert binder.bind().result is Result.GONE


def test_a_pod_that_has_changed_is_not_bound(api, binder):
    binder.create()
    api.patch("Pod", "web", {"metadata": {"labels": {"app": "web"}}})
    assert binder.bind().result is Result.CHANGED
    assert node_of(api, "web") is None


def test_a_pod_recreated_while_its_bind_is_in_flight_stays_unbound(api, binder, proxy):
    binder.create()
    held = proxy.hold(BINDS)
    outcome = binder.start()
    eventually(lambda: held.hits)
    api.delete("Pod", "web")
    api.create(pod("web"))
    held.end()
    assert outcome.result(timeout=60).result is Result.GONE
    assert node_of(api, "web") is None


def test_a_gated_pod_is_refused(binder):
    binder.create(schedulingGates=[{"name": "example.com/wait"}])
    outcome = binder.bind()
    assert outcome.result is Result.REFUSED
    assert "schedulingGates" in outcome.message


def test_without_the_right_a_bind_is_refused_and_that_right_is_enough(api, loop, tester):
    binder = Binder(api, loop, tester)
    binder.create()
    outcome = binder.bind()
    assert outcome.result is Result.REFUSED
    assert 'cannot create resource "pods/binding"' in outcome.message
    grant(api, ["create"], "pods/binding")
    assert binder.bind().result is Result.BOUND


def test_a_webhooks_denial_is_a_refusal_whatever_it_claims(binder, webhook):
    binder.create()
    binder.await_admission("failed calling webhook")
    assert binder.bind().result is Result.REFUSED
    for code, reason, message in [
        (403, "Forbidden", "not on Fridays"),
        (404, "NotFound", 'pods "web" not found'),
        (409, "Conflict", 'pod web is already assigned to node "n1"'),
        (429, "TooManyRequests", "over quota"),
        (500, "InternalError", "confused"),
    ]:
        webhook.update(code=code, reason=reason, message=message)
        outcome = binder.bind()
        assert outcome.result is Result.REFUSED
        assert outcome.message.endswith(message)
    assert binder.retries == 0


def test_an_admission_policys_denial_is_a_refusal(api, binder):
    binder.create()
    policy = {
        "matchConstraints": {"resourceRules": [ON_BINDS]},
        "validations": [{"expression": "object.target.name != 'n1'", "message": "not on n1"}],
    }
    enforce = {"policyName": "deny", "validationActions": ["Deny"]}
    api.create(
        manifest("ValidatingAdmissionPolicy", "deny", spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", "deny", spec=enforce),
    )
    binder.await_admission("not on n1")
    assert binder.bind().result is Result.REFUSED

    # The server goes on denying for a moment, which must not reach the next test.
    api.delete("ValidatingAdmissionPolicyBinding", "deny")
    eventually(lambda: binder.bind().result is Result.BOUND)


def test_a_gateways_404_does_not_mean_that_the_pod_is_gone(binder, proxy):
    binder.create()
    proxy.answer(404, BINDS, text='route "api" not found')
    assert binder.bind().result is Result.REFUSED


def test_a_throttled_bind_is_sent_again_when_the_server_says(binder, proxy):
    binder.create()
    proxy.answer(429, BINDS, retry_after=1)
    assert binder.bind().result is Result.BOUND
    first, second = proxy.seen(BINDS)
    assert second.at - first.at >= 1
    assert binder.retries == 1


def test_a_refusal_after_throttling_is_still_plain(binder, proxy):
    binder.create()
    proxy.answer(429, BINDS)
    proxy.answer(403, BINDS)
    assert binder.bind().result is Result.REFUSED


@pytest.mark.parametrize("fault", ["lost reply", "504"])
@pytest.mark.parametrize("refusals", [0, 1])
def test_a_bind_that_went_through_unheard_is_not_taken_for_refused(
    api, binder, proxy, fault, refusals
):
    binder.create()
    if fault == "504":
        proxy.answer(504, BINDS, forward=True)
    else:
        proxy.lose_reply(BINDS)
    proxy.answer(403, BINDS, times=refusals)
    assert binder.bind().result is Result.CHANGED
    assert condition_of(api, "web")["status"] == "True"


def test_a_bind_that_timed_out_is_revoked_and_cannot_land_late(api, binder, proxy, monkeypatch):
    monkeypatch.setattr("spread_scheduler.kube.client.TIMEOUT_SECONDS", 0.5)
    request = binder.client.request

    def patient_with_the_revocation(method, target, **options):
        return request(method, target, **options | ({"timeout": 60} if method == "PATCH" else {}))

    monkeypatch.setattr(binder.client, "request", patient_with_the_revocation)
    binder.create()
    late = proxy.hold(BINDS, times=None)
    assert binder.bind().result is Result.REFUSED
    assert "timed out" in condition_of(api, "web")["message"]
    late.end()
    eventually(lambda: {request.status for request in proxy.seen(BINDS)} == {409})
    assert node_of(api, "web") is None


def test_each_of_several_revocations_within_a_second_changes_the_pod(api, binder, proxy):
    binder.create()
    proxy.answer(504, BINDS, times=None)
    for _ in range(3):
        assert binder.bind().result is Result.REFUSED
        revoked = binder.pod.resource_version
        binder.read()
        assert binder.pod.resource_version != revoked


def test_a_bind_that_cannot_be_revoked_is_not_given_up(api, binder, proxy):
    binder.create()
    proxy.answer(504, BINDS)
    forbidden = proxy.answer(403, "", times=None)
    outcome = binder.start()
    eventually(lambda: len(proxy.seen("PATCH")) >= 2)
    assert not outcome.done()
    forbidden.end()
    assert outcome.result(timeout=60).result in (Result.BOUND, Result.REFUSED)


def test_nothing_is_sent_until_we_lead_again(binder, proxy):
    binder.create()
    binder.leading = False
    outcome = binder.start()
    eventually(lambda: binder.waiting)
    assert proxy.requests == []
    binder.leading = True
    assert outcome.result(timeout=60).result is Result.BOUND
