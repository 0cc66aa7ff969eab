import json
import re
import tomllib

import msgspec
import pytest
import yaml

from spread_scheduler.model.settings import Settings, parse_settings
from tests.chart.rendering import CHART, PROJECT, CommandFailed, helm_with_values, only, render

VALUES = (CHART / "values.yaml").read_text()
SCHEMA = json.loads((CHART / "values.schema.json").read_text())


def settings_of(objects):
    return parse_settings(yaml.safe_load(only("ConfigMap", objects)["data"]["config.yaml"]))


def test_the_schema_of_config_is_that_of_the_settings():
    definitions = msgspec.json.schema(Settings)["$defs"]

    def rules(name):
        properties = definitions[name]["properties"].items()
        return {key: {k: v for k, v in rule.items() if k != "default"} for key, rule in properties}

    closed = {"type": "object", "additionalProperties": False}
    nested = {n.lower(): closed | {"properties": rules(n)} for n in ("Autoscaling", "Rebalance")}
    assert SCHEMA["properties"]["config"]["properties"] == rules("Settings") | nested


def test_config_spells_out_the_default_of_every_setting():
    assert yaml.safe_load(VALUES)["config"] == json.loads(msgspec.json.encode(Settings()))


def test_config_reaches_the_scheduler_as_given():
    config = {"schedulerName": "123", "preemption": False, "weights": {"ImageLocality": 0.5}}
    assert settings_of(render(config=config)) == Settings(
        scheduler_name="123", preemption=False, weights={"ImageLocality": 0.5}
    )


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicaCount": 3}, "replicaCount"),
        ({"image": {"repository": "a", "tga": "1"}}, "tga"),
        ({"image": {"repository": "a", "digest": "abc"}}, "digest"),
        ({"resources": {"request": {"cpu": 1}}}, "request"),
        ({"monitoring": {"alerts": {"enable": True}}}, "enable"),
        ({"config": {"premption": False}}, "premption"),
        ({"config": {"antiAffinityTerms": "some"}}, "antiAffinityTerms"),
        ({"config": {"weights": {"ZoneBalanse": 2}}}, "ZoneBalanse"),
        ({"config": {"weights": {"ZoneBalance": -1}}}, "ZoneBalance"),
        ({"config": {"schedulerName": "Spread"}}, "schedulerName"),
        ({"config": {"schedulerName": "default-scheduler"}}, "cannot be default-scheduler"),
        ({"config": {"schedulerName": "kube-scheduler"}}, "cannot be kube-scheduler"),
        # Null removes a key: the scheduler would take its default while the roles took none.
        ({"config": {"preemption": None}}, "preemption"),
        ({"config": {"schedulerName": None}}, "schedulerName"),
        ({"image": {}}, "image.repository is required"),
        ({"monitoring": {"alerts": {"enabled": True}}}, "serviceMonitor.enabled=true"),
        ({"monitoring": {"dashboard": {"enabled": True}}}, "serviceMonitor.enabled=true"),
        ({"admissionPolicy": {"enabled": True}}, "needs the MutatingAdmissionPolicy API"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    with pytest.raises(CommandFailed, match=named):
        render(**values)


def test_the_chart_takes_what_a_parent_chart_passes_down():
    assert render(enabled=True, **{"global": {"region": "north"}}) == render()


def test_helm_lint_finds_nothing():
    assert "0 chart(s) failed" in helm_with_values("lint", "--strict", values={})


def test_the_chart_has_the_version_of_the_package():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    version = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["version"]
    assert chart["version"] == chart["appVersion"] == version


def test_the_manual_lists_every_value():
    manual = (PROJECT / "docs" / "install.md").read_text()
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE))
    listed = {name.split(".")[0] for name in re.findall(r"`(.*?)`", first_cells)}
    assert listed == set(yaml.safe_load(VALUES))
