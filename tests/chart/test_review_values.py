"""The values that a security or GitOps review asks for."""

import json
import re

import pytest
import yaml

from tests.chart.rendering import (
    MONITORING,
    CommandFailed,
    helm_with_values,
    of_kind,
    only,
    pod_webhooks,
    render,
    rights,
)

WEBHOOK = {"enabled": True}
CERT_MANAGER = WEBHOOK | {"certManager": {"enabled": True}}
PATCH_WEBHOOK = ("admissionregistration.k8s.io", "mutatingwebhookconfigurations", "patch")
POLICY_API = "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"
EVERYTHING = {"monitoring": MONITORING, "networkPolicy": {"enabled": True}}


def pod_spec(objects):
    return only("Deployment", objects)["spec"]["template"]["spec"]


@pytest.mark.parametrize("webhook", [WEBHOOK, CERT_MANAGER])
def test_the_chart_renders_the_same_each_time_and_holds_no_secret(webhook):
    objects = render(admissionWebhook=webhook, **EVERYTHING)
    assert objects == render(admissionWebhook=webhook, **EVERYTHING)
    assert not any({"data", "stringData"} & each.keys() for each in of_kind("Secret", objects))
    assert not [right for right in rights(objects) if right[1] == "secrets"]


def test_a_replica_may_patch_only_its_own_webhook():
    objects = render(admissionWebhook=WEBHOOK)
    [rule] = [
        r for r in only("ClusterRole", objects)["rules"] if PATCH_WEBHOOK[1] in r["resources"]
    ]
    name = only("MutatingWebhookConfiguration", objects)["metadata"]["name"]
    assert rule["resourceNames"] == [name]
    assert PATCH_WEBHOOK not in rights(render(admissionWebhook={"enabled": False}))
    assert PATCH_WEBHOOK not in rights(render(admissionWebhook=CERT_MANAGER))


@pytest.mark.parametrize("issuer", [{}, {"kind": "ClusterIssuer", "name": "internal"}])
def test_cert_managers_certificate_reaches_the_pods_and_the_webhook(issuer):
    webhook = WEBHOOK | {"certManager": {"enabled": True, "issuerRef": issuer}}
    objects = render("--namespace=ops", admissionWebhook=webhook)
    configuration = only("MutatingWebhookConfiguration", objects)
    by_name = {f"ops/{c['metadata']['name']}": c["spec"] for c in of_kind("Certificate", objects)}
    served = by_name[configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"]]
    service = configuration["webhooks"][0]["clientConfig"]["service"]
    assert served["dnsNames"] == [f"{service['name']}.ops.svc"]

    spec = pod_spec(objects)
    secret = {"secretName": served["secretName"], "optional": True}
    [volume] = [v for v in spec["volumes"] if v.get("secret") == secret]
    [container] = spec["containers"]
    [mount] = [m for m in container["volumeMounts"] if m["name"] == volume["name"]]
    assert f"--webhook-certs={mount['mountPath']}" in container["args"]

    made = [{"kind": "Issuer", "name": i["metadata"]["name"]} for i in of_kind("Issuer", objects)]
    assert all(each["issuerRef"] in (made or [issuer]) for each in by_name.values())


def test_beside_the_policy_the_webhook_takes_no_pod():
    objects = render(f"--api-versions={POLICY_API}", admissionPolicy=WEBHOOK)
    [webhook] = pod_webhooks(objects)
    assert "namespaceSelector" not in webhook
    [condition] = webhook["matchConditions"]
    assert condition["expression"] == 'object.spec.schedulerName == "spread-scheduler"'


def test_the_advised_flag_for_helm_template_renders_the_policy():
    with pytest.raises(CommandFailed) as raised:
        render(admissionPolicy={"enabled": True})
    [advised] = re.findall(r"--api-versions (\S+)", str(raised.value))
    objects = render(f"--api-versions={advised}", admissionPolicy=WEBHOOK)
    assert of_kind("MutatingAdmissionPolicy", objects)


@pytest.mark.parametrize("way", [{"admissionWebhook": CERT_MANAGER}, {"admissionPolicy": WEBHOOK}])
def test_common_labels_are_on_every_object_and_in_no_selector(way):
    labels = {"team": "1", "app.kubernetes.io/name": "other"}
    objects = render(f"--api-versions={POLICY_API}", commonLabels=labels, **way, **EVERYTHING)
    deployment = only("Deployment", objects)["spec"]
    for each in [*objects, deployment["template"]]:
        assert each["metadata"]["labels"]["team"] == "1"
        assert each["metadata"]["labels"]["app.kubernetes.io/name"] == "spread-scheduler"
    assert "team" not in deployment["selector"]["matchLabels"]


def test_an_objects_own_label_replaces_a_common_one():
    """Kustomize refuses a mapping that has one key twice."""
    monitoring = {part: {"enabled": True, "labels": {"team": "own"}} for part in MONITORING}
    values = {"commonLabels": {"team": "all"}, "podLabels": {"team": "own"}}
    text = helm_with_values("template", values=values | {"monitoring": monitoring})
    objects = [each for each in yaml.safe_load_all(text) if each]
    objects.append(only("Deployment", objects)["spec"]["template"])
    teams = [each["metadata"]["labels"]["team"] for each in objects]
    assert teams.count("own") == 4
    assert text.count(" team: ") == len(teams)


@pytest.mark.parametrize(
    ("values", "name"),
    [({"nameOverride": "placer"}, "one-placer"), ({"fullnameOverride": "placer"}, "placer")],
)
def test_names_can_be_overridden(values, name):
    objects = render(release="one", **values)
    assert {o["metadata"]["name"] for o in objects if "namespace" in o["metadata"]} == {
        name,
        f"{name}-webhook",
    }


@pytest.mark.parametrize(("name", "account"), [("no", "007"), ("null", "true")])
def test_a_name_that_yaml_could_take_for_something_else_stays_text(name, account):
    def names(**values):
        values |= {"config": {"rebalance": {"enabled": True}}, "admissionWebhook": CERT_MANAGER}
        return json.dumps(render(**values, **EVERYTHING))

    plain = names(fullnameOverride="placer", serviceAccount={"name": "robot"})
    odd = names(fullnameOverride=name, serviceAccount={"name": account})
    assert odd == plain.replace("placer", name).replace("robot", account)


def test_an_existing_service_account_gets_the_roles():
    objects = render(serviceAccount={"create": False, "name": "robot"})
    assert not of_kind("ServiceAccount", objects)
    assert pod_spec(objects)["serviceAccountName"] == "robot"
    subjects = [subject for each in objects for subject in each.get("subjects", ())]
    for schema in of_kind("FlowSchema", objects):
        subjects += [
            s["serviceAccount"] for rule in schema["spec"]["rules"] for s in rule["subjects"]
        ]
    assert {subject["name"] for subject in subjects} == {"robot"}


def test_the_pods_take_what_is_given_and_keep_the_other_defaults():
    variable = {"name": "TZ", "value": "UTC"}
    objects = render(
        podSecurityContext={"fsGroup": 1000000},
        securityContext={"readOnlyRootFilesystem": False},
        extraEnv=[variable],
        logLevel="warning",
        serviceAccount={"annotations": {"role": "arn"}},
        monitoring={"serviceMonitor": {"enabled": True, "interval": "15s"}},
    )
    spec, usual = pod_spec(objects), pod_spec(render())
    [container], [usual_container] = spec["containers"], usual["containers"]
    assert spec["securityContext"] == usual["securityContext"] | {"fsGroup": 1000000}
    writable = {"readOnlyRootFilesystem": False}
    assert container["securityContext"] == usual_container["securityContext"] | writable
    assert container["env"] == [*usual_container["env"], variable]
    added = {"--metrics-address=[$(POD_IP)]:10252", "--log-level=warning"}
    assert set(container["args"]) == set(usual_container["args"]) | added
    assert of_kind("ServiceAccount", objects)[0]["metadata"]["annotations"] == {"role": "arn"}
    assert only("ServiceMonitor", objects)["spec"]["endpoints"][0]["interval"] == "15s"


@pytest.mark.parametrize("limit", [{"minAvailable": "50%"}, {"maxUnavailable": 0}])
def test_the_disruption_budget_has_one_limit(limit):
    spec = only("PodDisruptionBudget", render(podDisruptionBudget=limit))["spec"]
    assert {key: spec[key] for key in spec if key.endswith("vailable")} == limit


def test_the_budget_and_the_network_policy_are_optional():
    kinds = {each["kind"] for each in render(podDisruptionBudget={"enabled": False})}
    assert not kinds & {"PodDisruptionBudget", "NetworkPolicy"}


def test_the_network_policy_limits_metrics_but_not_the_webhook():
    readers = [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]
    server = [{"ipBlock": {"cidr": "192.0.2.1/32"}}]
    policy = {
        "enabled": True,
        "metricsFrom": readers,
        "apiServer": server,
        "apiServerPorts": [8443],
    }
    spec = only("NetworkPolicy", render(networkPolicy=policy, admissionWebhook=WEBHOOK))["spec"]
    sources = {rule["ports"][0]["port"]: rule.get("from") for rule in spec["ingress"]}
    assert sources == {"http": readers, "webhook": None}
    assert spec["egress"][0] == {"ports": [{"port": 8443, "protocol": "TCP"}], "to": server}
