"""The probe, as the chart's configuration and a real API server treat it."""

import socket
from base64 import b64encode

import trustme

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.service.webhook.probe import PROBE_LABEL, ask
from tests.chart.rendering import only, render
from tests.cluster.admission.pods import LABEL, OURS, ordinary
from tests.cluster.admission.test_webhook import CONFIGURATION, soon_gives
from tests.cluster.observe import eventually
from tests.cluster.test_health import metric
from tests.objects import manifest, namespace

LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"


def configuration(port=None, authority=None):
    """The chart's, for a release in the namespace default. With a port, calls go there."""
    chart = only(CONFIGURATION, render("--namespace=default"))
    for webhook in chart["webhooks"] if port else ():
        webhook["clientConfig"] = {
            "url": f"https://{LOOPBACK}:{port}{webhook['clientConfig']['service']['path']}",
            "caBundle": b64encode(authority.cert_pem.bytes()).decode(),
        }
    return chart


def test_the_probe_finds_each_cause(api, replica, authority):
    def finds(words, chart=None):
        if chart:
            api.patch(CONFIGURATION, chart["metadata"]["name"], {"webhooks": chart["webhooks"]})

        def is_found():
            found = api.run(ask(api.client, OURS))
            return bool(found) and (words in found[0] if words else found == ("", ""))

        eventually(is_found)

    finds("is missing or was changed")
    api.create(configuration())
    finds("Service is missing")
    # The probe's entry fails closed, so it must match no Lease that is really written.
    api.request("POST", LEASES, {"metadata": {"name": "real", "labels": {PROBE_LABEL: OURS}}})
    api.request("POST", LEASES, {"metadata": {"name": "other"}}, params={"dryRun": "All"})

    with reserved_port() as port:
        finds("Nothing listens", configuration(port, authority))
        with socket.create_server((LOOPBACK, port)):
            finds("cannot reach the replicas")

    port = replica().port
    finds("does not trust", configuration(port, trustme.CA()))
    finds("", configuration(port, authority))

    # A policy that refuses the dry run is not blamed on the webhook, and hides no failed call.
    leases = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["leases"]}
    policy = {
        "matchConstraints": {"resourceRules": [leases | {"operations": ["CREATE"]}]},
        "validations": [{"expression": "request.namespace != 'default'"}],
    }
    binding = {"policyName": "no-leases", "validationActions": ["Deny"]}
    api.create(
        manifest("ValidatingAdmissionPolicy", "no-leases", spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", "no-leases", spec=binding),
    )
    eventually(lambda: api.run(ask(api.client, OURS)) is None)
    finds("does not trust", configuration(port, trustme.CA()))
    api.delete("ValidatingAdmissionPolicyBinding", "no-leases")
    finds("", configuration(port, authority))


def test_a_pod_is_counted_once_although_the_webhook_is_asked_again(api, replica, authority):
    with reserved_port() as port:
        running = replica(f"--http-address={LOOPBACK}:{port}")
        chart = configuration(running.port, authority)
        # A second entry brings it the pod as it left it, as a reinvocation does.
        ours = chart["webhooks"][0]
        chart["webhooks"] = [ours, ours | {"name": "later.example.com"}]
        api.create(namespace("shop", {LABEL: OURS}), chart)
        soon_gives(api, OURS, "shop")

        api.create(ordinary())

        counts = metric(port, "spread_scheduler_admission_reviews_total", "result")
        assert counts == {"assigned": 1, "ignored": 0, "unavailable": 0, "unsupported": 0}
