import pytest

from tests.chart.rendering import (
    MONITORING,
    REPOSITORY,
    CommandFailed,
    dashboard,
    of_kind,
    only,
    render,
    rights,
)

ADMISSION = "admissionregistration.k8s.io"
DIGEST = "sha256:" + "ab" * 32


def pod_template(**values):
    return only("Deployment", render(**values))["spec"]["template"]


def everything(release, scheduler_name, *versions):
    return render(
        *(f"--api-versions={ADMISSION}/{v}/MutatingAdmissionPolicy" for v in versions or ["v1"]),
        release=release,
        config={"schedulerName": scheduler_name},
        admissionPolicy={"enabled": True},
        monitoring=MONITORING,
    )


def test_without_preemption_there_is_no_right_to_delete():
    assert rights(render()) - rights(render(config={"preemption": False})) == {
        ("", "pods", "get"),
        ("", "pods", "delete"),
        ("policy", "poddisruptionbudgets", "list"),
        ("policy", "poddisruptionbudgets", "watch"),
        ("scheduling.k8s.io", "podgroups", "list"),
        ("scheduling.k8s.io", "podgroups", "watch"),
    }


def test_only_our_own_lease_can_be_read_or_changed():
    rules = only("Role", render(config={"schedulerName": "batch"}))["rules"]
    names = {verb: rule.get("resourceNames") for rule in rules for verb in rule["verbs"]}
    assert names == {"create": None, "get": ["batch"], "update": ["batch"]}


@pytest.mark.parametrize(
    ("image", "ending"),
    [({"tag": "edge"}, ":edge"), ({"tag": "edge", "digest": DIGEST}, f"@{DIGEST}")],
)
def test_a_digest_comes_before_a_tag(image, ending):
    [container] = pod_template(image={"repository": REPOSITORY} | image)["spec"]["containers"]
    assert container["image"] == REPOSITORY + ending


def test_an_existing_priority_class_takes_the_place_of_ours():
    objects = render(priorityClassName="system-cluster-critical")
    spec = only("Deployment", objects)["spec"]["template"]["spec"]
    assert spec["priorityClassName"] == "system-cluster-critical"
    assert not of_kind("PriorityClass", objects)


def test_placement_and_pull_secrets_reach_the_pods():
    given = {
        "nodeSelector": {"kubernetes.io/os": "linux", "pool": "system"},
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
        "imagePullSecrets": [{"name": "login"}],
    }
    assert given.items() <= pod_template(**given)["spec"].items()


def test_more_labels_and_annotations_cannot_replace_ours():
    ours = pod_template()["metadata"]
    metadata = pod_template(
        podLabels={"team": "platform", "app.kubernetes.io/name": "other"},
        podAnnotations={"note": "{{ .Release.Name }}: #1", "checksum/config": "fixed"},
    )["metadata"]
    assert metadata["labels"] == ours["labels"] | {"team": "platform"}
    assert metadata["annotations"] == ours["annotations"] | {"note": "{{ .Release.Name }}: #1"}


def test_two_releases_share_no_object_and_no_dashboard():
    releases = everything("one", "web"), everything("two", "batch")
    one, two = ({(o["kind"], o["metadata"]["name"]) for o in objects} for objects in releases)
    assert not one & two
    assert dashboard(releases[0])["uid"] != dashboard(releases[1])["uid"]


def test_the_longest_names_fit():
    objects = everything("r" * 53, "s" * 63)
    assert max(len(each["metadata"]["name"]) for each in of_kind("Service", objects)) <= 63
    assert len(dashboard(objects)["uid"]) <= 40


@pytest.mark.parametrize("served", [["v1beta1"], ["v1beta1", "v1"]])
def test_a_release_holds_no_api_version_that_kubernetes_will_remove(served):
    objects = everything("one", "web", *served)
    assert {each["apiVersion"].rpartition("/")[2] for each in objects} == {"v1"}
    assert bool(of_kind("MutatingAdmissionPolicy", objects)) == ("v1" in served)


def test_the_service_monitor_leads_to_the_port_of_the_pods():
    monitor = {"enabled": True, "labels": {"release": "prometheus"}}
    objects = render(monitoring={"serviceMonitor": monitor}, admissionWebhook={"enabled": False})
    monitor, service = only("ServiceMonitor", objects), only("Service", objects)
    template = only("Deployment", objects)["spec"]["template"]
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    wanted = monitor["spec"]["selector"]["matchLabels"]
    assert wanted.items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= template["metadata"]["labels"].items()
    [endpoint], [container] = monitor["spec"]["endpoints"], template["spec"]["containers"]
    [target] = [p["targetPort"] for p in service["spec"]["ports"] if p["name"] == endpoint["port"]]
    [number] = [p["containerPort"] for p in container["ports"] if p["name"] == target]
    assert f"--metrics-address=[$(POD_IP)]:{number}" in container["args"]
    assert endpoint["scheme"] == "https"


def test_only_named_metrics_need_the_permission_to_review_callers():
    named = render(monitoring={"namedMetrics": {"enabled": True}})
    assert rights(named) - rights(render()) == {
        ("authentication.k8s.io", "tokenreviews", "create"),
        ("authorization.k8s.io", "subjectaccessreviews", "create"),
    }
    assert not of_kind("Secret", named)


def test_with_cert_manager_prometheus_verifies_the_replicas():
    objects = render(monitoring=MONITORING, admissionWebhook={"certManager": {"enabled": True}})
    [endpoint] = only("ServiceMonitor", objects)["spec"]["endpoints"]
    [served] = [c["spec"] for c in of_kind("Certificate", objects) if "dnsNames" in c["spec"]]
    assert endpoint["tlsConfig"] == {
        "serverName": served["dnsNames"][0],
        "ca": {"secret": {"name": served["secretName"], "key": "ca.crt"}},
    }
    [container] = only("Deployment", objects)["spec"]["template"]["spec"]["containers"]
    assert "--metrics-certs=/var/run/webhook" in container["args"]


def test_only_drains_register_a_webhook_on_evictions_and_they_grant_no_eviction():
    def on_evictions(objects):
        webhooks = only("MutatingWebhookConfiguration", objects)["webhooks"]
        return [each for each in webhooks if each["rules"][0]["resources"] == ["pods/eviction"]]

    off, drains, moves = (
        render("--no-hooks", config={"rebalance": rebalance})
        for rebalance in ({}, {"drains": True}, {"enabled": True})
    )
    assert on_evictions(off) == on_evictions(moves) == []
    assert [each["failurePolicy"] for each in on_evictions(drains)] == ["Ignore"]
    assert rights(off) < rights(drains) == rights(moves) - {("", "pods/eviction", "create")}


def test_drains_without_the_webhook_are_refused():
    with pytest.raises(CommandFailed, match=r"needs admissionWebhook\.enabled=true"):
        render(config={"rebalance": {"drains": True}}, admissionWebhook={"enabled": False})
