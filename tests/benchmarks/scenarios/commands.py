"""The commands on a dump as `kubectl get nodes,pods -A -o json` writes it, with no API server.

Lifelike pods, 10 a workload and 30 a node. `uneven` has every workload in one zone. The last two
cases grow one workload on a fixed cluster. The peer of `report` is Python's `json.load`, which
only decodes the dump.
"""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from functools import cache
from itertools import chain
from pathlib import Path

from tests import objects
from tests.benchmarks import lifelike, populations
from tests.benchmarks.contenders import JSON_LOAD, OURS
from tests.benchmarks.results import Target
from tests.benchmarks.stamping import uid_for

CPU, MEMORY = "s of CPU", "MiB at peak"

# The dump, and the arguments. {} stands for a fifteenth of the pods.
COMMANDS = {
    "report": ("even", "report --max-skew 1"),
    "report-uneven": ("uneven", "report"),
    "explain": ("even", "explain deploy/app-00000"),
    "fail-zone": ("even", "simulate --fail-zone zone-a"),
    "survive": ("even", "survive"),
    "rebalance": ("uneven", "simulate --rebalance"),
    "stateful-set": ("workloads", "simulate --scale sts/db={} --restart sts/db"),
    "deployment": ("workloads", "simulate --scale deploy/web={} --restart deploy/web"),
}
SIZES = {"15k": 15_000, "150k": 150_000}
CASES = {f"{name}-{size}": (name, pods) for name in COMMANDS for size, pods in SIZES.items()}
CONTENDERS = (OURS, JSON_LOAD)
LEFT_OUT = [(case, JSON_LOAD) for case, (name, _) in CASES.items() if name != "report"]
RUNS = 1
TARGETS = [
    Target(CPU, "report-150k", ("report-150k", JSON_LOAD), at_most=1),
    Target(MEMORY, "report-150k", ("report-150k", JSON_LOAD), at_most=0.1),
    *(Target(CPU, f"{name}-150k", (f"{name}-15k", OURS), at_most=15) for name in COMMANDS),
]

_LOAD = """
import json, sys
print(json.dumps({"items": len(json.load(open(sys.argv[1], "rb"))["items"])}))
"""
_folder = cache(lambda: tempfile.TemporaryDirectory(prefix="spread-scheduler-dumps-"))


def measure(case, contender, scale):
    name, pods = CASES[case]
    shape, arguments = COMMANDS[name]
    arguments = arguments.format(scale(pods // 15)).split()
    dump = _dump(shape, scale(pods))
    command = ["-m", "spread_scheduler", *arguments, "-o", "json", "-f", dump]
    if contender == JSON_LOAD:
        command = ["-c", _LOAD, dump]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([sys.executable, *command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode == 0, f"{command} ended with {process.returncode}"
        output.seek(0)
        answer = json.load(output)
    assert answer.get("items") or answer.get("placed"), f"{command} had nothing to say"
    return {CPU: usage.ru_utime + usage.ru_stime, MEMORY: usage.ru_maxrss / 1024}


@cache
def _dump(shape, pods):
    path = Path(_folder().name, f"{shape}-{pods}.json")
    if shape == "workloads":
        one_by_one = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
        workloads = [objects.stateful_set("db", 0), objects.deployment("web", 0, fields=one_by_one)]
        nodes = objects.zones(dict.fromkeys(populations.ZONES, 40))
        path.write_text(json.dumps(objects.flatten([nodes, workloads])))
        return path
    node_count = max(pods // 30 // 3, 1) * 3
    running = populations.running_workloads(pods, node_count)[-1].rows
    if shape == "uneven":
        for index, row in enumerate(running):
            zone = index // populations.REPLICAS % 3
            row["node"] = populations.node_name((3 * index + zone) % node_count)
    items = chain(
        _stored(lifelike.node, populations.nodes(node_count).rows), _stored(lifelike.pod, running)
    )
    with path.open("w") as file:
        file.write(f'{{\n    "apiVersion": "v1",\n    "items": [\n{next(items)}')
        file.writelines(f",\n{item}" for item in items)
        file.write('\n    ],\n    "kind": "List"\n}\n')
    return path


def _stored(build, rows):
    """Each as kubectl indents it. Filling in one text is far quicker than encoding each."""
    manifest = build(**{key: f"@{key}@" for key in rows[0]})
    manifest["metadata"] |= {"uid": "@uid@", "resourceVersion": "1"}
    manifest["metadata"]["creationTimestamp"] = lifelike.TIME
    text = textwrap.indent(json.dumps(manifest, indent=4, sort_keys=True), " " * 8)
    for key in (*rows[0], "uid"):
        text = text.replace(f"@{key}@", f"%({key})s")
    return (text % (row | {"uid": uid_for(row["name"])}) for row in rows)
