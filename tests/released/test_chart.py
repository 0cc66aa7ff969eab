"""The released chart values still render, and have the same effect."""

import shutil

import pytest
import yaml

from tests.chart.rendering import CHART, REPOSITORY, rights, tool
from tests.cli.commands import answer
from tests.released.recording import INPUTS, assert_kept, recorded

POLICY_API = "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"
EVERY_VALUE = f"--values={INPUTS / 'values.yaml'}"
DELETE_PODS = ("", "pods", "delete")


@pytest.fixture(params=["upgrade", "upgrade --reuse-values"])
def chart(request, tmp_path):
    """With --reuse-values, Helm puts the old chart's defaults in place of the new chart's."""
    copy = shutil.copytree(CHART, tmp_path / "chart")
    if "--reuse-values" in request.param:
        shutil.copy(INPUTS / "default-values.yaml", copy / "values.yaml")
    return copy


def render(chart, *flags):
    """The objects by kind and name, with the settings file parsed."""
    flags = ("--namespace=ops", f"--api-versions={POLICY_API}", *flags)
    text = tool("helm", "template", "spread-scheduler", chart, *flags)
    objects = {f"{o['kind']}/{o['metadata']['name']}": o for o in yaml.safe_load_all(text) if o}
    files = objects["ConfigMap/spread-scheduler"]["data"]
    files["config.yaml"] = yaml.safe_load(files["config.yaml"])
    return objects


def assert_settings_load(objects, folder):
    settings = objects["ConfigMap/spread-scheduler"]["data"]["config.yaml"]
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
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


def test_every_value(chart, tmp_path):
    objects = render(chart, EVERY_VALUE)

    assert_kept(recorded("chart")["every value"], objects)
    given = yaml.safe_load((INPUTS / "values.yaml").read_text())["config"]
    assert_kept(given, objects["ConfigMap/spread-scheduler"]["data"]["config.yaml"])
    assert_settings_load(objects, tmp_path)
    assert DELETE_PODS not in rights(objects.values())
    assert [name for name in objects if name.startswith("PriorityClass/")] == []


def test_the_values_that_the_stored_file_cannot_hold_as_well(chart):
    others = "image.digest=,image.pullPolicy=Never,config.spreadSelectors=none,replicas=0"

    spec = render(chart, EVERY_VALUE, f"--set={others}")["Deployment/spread-scheduler"]["spec"]

    container = {"image": "registry.example.com/platform/scheduler:build-7"}
    container |= {"imagePullPolicy": "Never"}
    assert_kept({"replicas": 0, "template": {"spec": {"containers": [container]}}}, spec)
