"""Runs the command line, and gives it manifests on standard input."""

import json
import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from spread_scheduler.cli.main import main
from tests.objects import ZONE, flatten, pod, replica_set

ROOT = Path(__file__).parents[2]
EXAMPLE = str(ROOT / "examples" / "cluster")
PROGRAM = (sys.executable, "-m", "spread_scheduler")


def dump(*objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": flatten(objects)})


def invoke(*arguments, on=None, **options):
    """In this process. `on` holds the cluster's manifests."""
    if on is not None:
        arguments, options["input"] = (*arguments, "-f", "-"), dump(*on)
    options["env"] = {"COLUMNS": None} | options.get("env", {})  # as in a pipe, unless told
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def text(*arguments, **options):
    result = invoke(*arguments, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def answer(*arguments, **options):
    return json.loads(text(*arguments, "-o", "json", **options))


def level(state, key=ZONE):
    """The counts and the skew on one level, of a report's item or a simulation's `after`."""
    [found] = [each for each in state["levels"] if each["key"] == key]
    return found["counts"], found["skew"]


def zones(state):
    return level(state)[0]


def refusal(*arguments, **options):
    result = invoke(*arguments, **options)
    assert (result.exit_code, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    return line.removeprefix("Error: ")


def launch(*arguments, env=None, **options):
    """In a process of its own."""
    command = [*PROGRAM, *map(str, arguments)]
    env = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=120, **options)


def replicas(name, nodes, revision="1", namespace="default", **spec):
    """The pods of a Deployment's revision, one on each of the space-separated nodes."""
    labels = {"app": name, "pod-template-hash": revision}
    owner = replica_set(f"{name}-{revision}", namespace=namespace)
    return [
        pod(f"{name}-{revision}-{i}", labels, owner=owner, on=node, namespace=namespace, **spec)
        for i, node in enumerate(nodes.split())
    ]
