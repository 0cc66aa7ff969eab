"""Runs helm and kubectl, and renders the chart."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from spread_scheduler.sandbox.binaries import binary

PROJECT = Path(__file__).parents[2]
CHART = PROJECT / "charts" / "spread-scheduler"
REPOSITORY = "registry.example.com/spread-scheduler"
MONITORING = {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")}


class CommandFailed(Exception):
    """Its text is what the command wrote to stderr."""


def run(*command, stdin="", env=None):
    env = os.environ | (env or {})
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
    if done.returncode:
        raise CommandFailed(done.stderr)
    return done.stdout


def tool(name, *arguments, kubeconfig=os.devnull, stdin=""):
    """Never sees the cluster of whoever runs the tests."""
    return run(binary(name), *arguments, f"--kubeconfig={kubeconfig}", stdin=stdin)


def helm_with_values(*arguments, values, chart=CHART, kubeconfig=os.devnull):
    values = yaml.safe_dump({"image": {"repository": REPOSITORY}} | values)
    return tool("helm", *arguments, chart, "--values=-", kubeconfig=kubeconfig, stdin=values)


def render(*flags, release="spread-scheduler", **values):
    text = helm_with_values("template", *flags, release, values=values)
    return [document for document in yaml.safe_load_all(text) if document]


def of_kind(kind, objects):
    return [obj for obj in objects if obj["kind"] == kind]


def only(kind, objects):
    [found] = of_kind(kind, objects)
    return found


def pod_webhooks(objects):
    webhooks = only("MutatingWebhookConfiguration", objects)["webhooks"]
    return [each for each in webhooks if each["rules"][0]["resources"] == ["pods"]]


def rights(objects):
    """Each (API group, resource, verb) that the roles among these objects grant."""
    return {
        (group, resource, verb)
        for role in of_kind("Role", objects) + of_kind("ClusterRole", objects)
        for rule in role["rules"]
        for group in rule.get("apiGroups", ())
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def dashboard(objects):
    [text] = [
        text
        for config_map in of_kind("ConfigMap", objects)
        for name, text in config_map["data"].items()
        if name.endswith(".json")
    ]
    return json.loads(text)
