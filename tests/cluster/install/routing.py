"""Leads the API server's calls of a release's webhooks to a replica."""

CONFIGURATION = "MutatingWebhookConfiguration", "spread-scheduler.spread-scheduler"


def route_to(api, release, replica):
    """No kube-proxy runs here, and an endpoint cannot be a loopback address."""
    webhooks = api.get(*CONFIGURATION)["webhooks"]
    ports = {each["name"]: each["containerPort"] for each in replica.container["ports"]}
    for webhook in webhooks:
        target = webhook["clientConfig"]["service"]
        [port] = api.get("Service", target["name"], target["namespace"])["spec"]["ports"]
        assert port["port"] == target["port"]
        target["port"] = ports[port["targetPort"]]
    alias = {"type": "ExternalName", "externalName": replica.ip}
    api.patch("Service", target["name"], {"spec": alias}, release.namespace)
    api.patch(*CONFIGURATION, {"webhooks": webhooks})
