"""The released chart values still render, and have the same effect."""

import shutil

import pytest
import yaml

from tests.chart.rendering import CHART, REPOSITORY, rights, tool
from tests.cli.commands import answer
from tests.released.recording import FORMATS, INPUTS, assert_kept, recorded

POLICY_API = "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"
DELETE_PODS = ("", "pods", "delete")


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture(params=["upgrade", "upgrade --reuse-values"])
def chart(request, stored, tmp_path):
    """With --reuse-values, Helm puts the old chart's defaults in place of the new chart's."""
    copy = shutil.copytree(CHART, tmp_path / "chart")
    if "--reuse-values" in request.param:
        shutil.copy(stored / "default-values.yaml", copy / "values.yaml")
    return copy


def render(chart, *flags):
    """The objects by kind and name, with the settings file parsed."""
    flags = ("--namespace=ops", f"--api-versions={POLICY_API}", *flags)
    text = tool("helm", "template", "spread-scheduler", chart, *flags)
    objects = {f"{o['kind']}/{o['metadata']['name']}": o for o in yaml.safe_load_all(text) if o}
    for files in (o["data"] for o in objects.values() if "config.yaml" in o.get("data", ())):
        files["config.yaml"] = yaml.safe_load(files["config.yaml"])
    return objects


def settings_in(objects):
    files = [o.get("data", {}) for o in objects.values()]
    [settings] = [each["config.yaml"] for each in files if "config.yaml" in each]
    return settings


def assert_settings_load(objects, folder):
    (folder / "config.yaml").write_text(yaml.safe_dump(settings_in(objects)))
    assert answer("report", "-f", INPUTS / "cluster", "--config", folder / "config.yaml")["items"]


def test_the_defaults(chart, tmp_path):
    objects = render(chart, f"--set=image.repository={REPOSITORY}")

    assert_kept(recorded("chart")["defaults"], objects)
    assert_settings_load(objects, tmp_path)
    assert DELETE_PODS in rights(objects.values())
    optional = ("MutatingAdmissionPolicy", "ServiceMonitor", "PrometheusRule")
    assert [name for name in objects if name.startswith(optional) or "dashboard" in name] == []
    # The API server refuses any change to a Deployment's selector.
    assert objects["Deployment/spread-scheduler"]["spec"]["selector"] == {
        "matchLabels": {
            "app.kubernetes.io/name": "spread-scheduler",
            "app.kubernetes.io/instance": "spread-scheduler",
        }
    }


def test_every_value(chart, stored, tmp_path):
    objects = render(chart, f"--values={stored}/values.yaml")

    assert_kept(recorded("chart")[stored.name], objects)
    given = yaml.safe_load((stored / "values.yaml").read_text())["config"]
    assert_kept(given, settings_in(objects))
    assert_settings_load(objects, tmp_path)
    assert DELETE_PODS not in rights(objects.values()) or given["rebalance"]["enabled"]
    assert [name for name in objects if name.startswith("PriorityClass/")] == []


def test_the_values_that_the_stored_file_cannot_hold_as_well(chart, stored):
    others = "image.digest=,image.pullPolicy=Never,config.spreadSelectors=none,replicas=0"
    name = "spread-scheduler"
    if stored.name == "format2":
        others += ",fullnameOverride=,serviceAccount.create=false,podDisruptionBudget.enabled=false"
        others += ",admissionWebhook.enabled=false,admissionPolicy.enabled=true"
        name = "spread-scheduler-spreader"

    objects = render(chart, f"--values={stored}/values.yaml", f"--set={others}")

    container = {"image": "registry.example.com/platform/scheduler:build-7"}
    container |= {"imagePullPolicy": "Never"}
    spec = objects[f"Deployment/{name}"]["spec"]
    assert_kept({"replicas": 0, "template": {"spec": {"containers": [container]}}}, spec)
    assert "MutatingAdmissionPolicy/spread-scheduler.even" in objects
    account = spec["template"]["spec"]["serviceAccountName"]
    optional = {f"ServiceAccount/{account}", f"PodDisruptionBudget/{name}"}
    assert optional & objects.keys() == (set() if stored.name == "format2" else optional)
