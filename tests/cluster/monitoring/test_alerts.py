"""The chart's alerts, evaluated by promtool on the histories in alert_cases.yaml."""

import re
from pathlib import Path

import yaml

from tests.chart.rendering import MONITORING, PROJECT, only, render, run
from tests.cluster.monitoring.promtool import promtool

CASES = yaml.safe_load((Path(__file__).parent / "alert_cases.yaml").read_text())
TARGET = {"namespace": "scheduling", "job": "spread-scheduler"}
PREFIX = "SpreadScheduler"


def rules(**values):
    objects = render(f"--namespace={TARGET['namespace']}", monitoring=MONITORING, **values)
    return only("PrometheusRule", objects)["spec"]


def by_name(spec):
    return {rule["alert"].removeprefix(PREFIX): rule for rule in spec["groups"][0]["rules"]}


def scraped(series):
    """With the labels that Prometheus adds, unless the case gives its own."""
    name, _, own = series.removesuffix("}").partition("{")
    added = [f'{k}="{v}"' for k, v in (TARGET | {"instance": "a"}).items() if f"{k}=" not in own]
    return f"{name}{{{','.join(filter(None, [own, *added]))}}}"


def promtool_test(case, alerts):
    def expected(rule, labels=(), summary=None):
        target = {} if "namespace" in rule["labels"] else TARGET
        return {
            "exp_labels": target | rule["labels"] | dict(labels),
            "exp_annotations": rule["annotations"] | ({"summary": summary} if summary else {}),
        }

    def at(time, firing):
        return {"eval_time": time, "alertname": PREFIX + case["alert"], "exp_alerts": firing}

    firing = [expected(alerts[case["alert"]], case.get("labels", {}), case.get("summary"))]
    return {
        "name": case["name"],
        "interval": "1m",
        "input_series": [{"series": scraped(k), "values": v} for k, v in case["series"].items()],
        "alert_rule_test": [at(time, firing) for time in case.get("fires", [])]
        + [at(time, []) for time in case.get("quiet", [])],
    }


def test_each_alert_fires_when_it_should_and_not_otherwise(tmp_path):
    spec = rules()
    alerts = by_name(spec)
    for outcome in ("fires", "quiet"):
        assert {case["alert"] for case in CASES if outcome in case} == alerts.keys()
    tests = {"rule_files": ["rules.yaml"], "tests": [promtool_test(case, alerts) for case in CASES]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(spec))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
    assert "SUCCESS" in run(promtool(), "test", "rules", tmp_path / "tests.yaml")


def test_the_manual_has_a_section_for_each_alert():
    headings = re.findall(rf"^## {PREFIX}(\w+)$", (PROJECT / "docs/alerts.md").read_text(), re.M)
    assert sorted(headings) == sorted(by_name(rules()))


def test_the_rules_follow_the_values():
    usual = by_name(rules())
    assert "go to the default scheduler" in usual["NoLeader"]["annotations"]["description"]

    values = {"admissionWebhook": {"enabled": False}, "config": {"rebalance": {"readySeconds": 60}}}
    other = by_name(rules(**values))
    assert "default scheduler" not in other["NoLeader"]["annotations"]["description"]
    assert usual.keys() - other.keys() == {"WebhookUnreachable"}
    assert other["PodStaysDetached"]["for"] == "660s"
