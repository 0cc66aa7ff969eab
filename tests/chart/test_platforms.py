"""Defaults that depend on the cluster. tests/cluster/install runs them on imitations."""

import re

import pytest

from tests.chart.rendering import PROJECT, CommandFailed, of_kind, only, pod_webhooks, render

EKS = "--kube-version=v1.34.2-eks-3abbec1"
CILIUM = "--api-versions=cilium.io/v2/CiliumNetworkPolicy"


def container(objects):
    return only("Deployment", objects)["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("flags", "values", "port"),
    [
        (["--kube-version=v1.34.1-gke.1829001"], {}, 10250),
        ([EKS], {}, 9443),
        ([], {"hostNetwork": True}, 9443),
        ([EKS], {"admissionWebhook": {"port": 8443}}, 8443),
    ],
)
def test_the_webhook_avoids_the_kubelets_port_where_it_may_be_taken(flags, values, port):
    scheduler = container(render(*flags, **values))
    assert {"name": "webhook", "containerPort": port} in scheduler["ports"]
    assert f"--webhook-address=[$(POD_IP)]:{port}" in scheduler["args"]


def test_cilium_gets_a_policy_only_if_the_api_servers_addresses_are_given():
    objects = render(CILIUM, networkPolicy={"enabled": True})
    assert not of_kind("CiliumNetworkPolicy", objects)


def test_kubernetes_before_1_30_is_refused():
    with pytest.raises(CommandFailed, match=r"requires kubeVersion: >=1\.30"):
        render("--kube-version=1.29.9")
    assert render("--kube-version=v1.30.0-eks-3abbec1")


@pytest.mark.parametrize("rebalancing", [False, True])
def test_a_guard_does_not_depend_on_what_helm_knows_of_the_cluster(rebalancing):
    objects = render(config={"rebalance": {"enabled": rebalancing}})
    guarded = {
        resource
        for policy in of_kind("ValidatingAdmissionPolicy", objects)
        for rule in policy["spec"]["matchConstraints"]["resourceRules"]
        for resource in rule["resources"]
    }
    assert guarded >= {"mutatingwebhookconfigurations", *["pods"] * rebalancing}


def test_every_object_of_an_installation_is_there_without_a_cluster():
    config = {"rebalance": {"enabled": True}, "autoscaling": {"constraint": "hard"}}
    served = "--api-versions=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"
    assert render(config=config) == render(served, config=config)


def test_every_webhook_for_pods_fails_open():
    assert {webhook["failurePolicy"] for webhook in pod_webhooks(render())} == {"Ignore"}


def test_the_memory_request_covers_the_documented_peak():
    manual = (PROJECT / "docs" / "performance.md").read_text()
    [peak] = re.findall(r"^\| Peak memory.*?\| (\d+) MiB", manual, re.MULTILINE)
    request = container(render())["resources"]["requests"]["memory"]
    assert int(request.removesuffix("Mi")) >= int(peak)
