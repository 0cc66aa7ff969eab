"""A real admission webhook on loopback that is slow to answer one namespace's writes."""

import asyncio
import base64
import ssl
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web

from spread_scheduler.sandbox.ports import LOOPBACK
from tests.cluster.observe import eventually_passes
from tests.objects import manifest

PROBE = "webhook-probe"


@dataclass
class Webhook:
    seconds: float
    allows: bool = True
    reviewed: list = field(default_factory=list)  # the objects' names
    is_called: bool = False

    async def answer(self, incoming):
        review = await incoming.json()
        request = review.pop("request")
        if request["resource"]["resource"] == "configmaps":
            self.is_called = True
        else:
            self.reviewed.append(request.get("name"))
            await asyncio.sleep(self.seconds)
        response = {"uid": request["uid"], "allowed": self.allows or request["dryRun"]}
        return web.json_response(review | {"response": response})


@contextmanager
def webhook(plane, namespace, resource, operation="CREATE", *, seconds, allows=True, **options):
    """`options` are fields of the webhook's configuration, such as failurePolicy."""
    hook, api = Webhook(seconds, allows), plane.api

    async def start():
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.certificate, plane.certificate.with_suffix(".key"))
        server = web.Server(hook.answer, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls, backlog=1024).start()
        return runner

    def is_in_force():
        probe = {"metadata": {"name": PROBE}}
        target = f"/api/v1/namespaces/{namespace}/configmaps"
        api.request("POST", target, probe, params={"dryRun": "All"})
        assert hook.is_called

    runner = api.run(start())
    any_group = {"apiGroups": ["*"], "apiVersions": ["*"]}
    configuration = {
        "name": "slow.example.com",
        "clientConfig": {
            "url": f"https://{LOOPBACK}:{runner.addresses[0][1]}",
            "caBundle": base64.b64encode(plane.certificate.read_bytes()).decode(),
        },
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [
            any_group | {"operations": [operation], "resources": [resource]},
            any_group | {"operations": ["CREATE"], "resources": ["configmaps"]},
        ],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    api.create(
        manifest("ValidatingWebhookConfiguration", "slow", webhooks=[configuration | options])
    )
    try:
        eventually_passes(is_in_force)
        yield hook
    finally:
        api.delete("ValidatingWebhookConfiguration", "slow")
        api.run(runner.cleanup())
