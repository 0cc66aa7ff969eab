"""The commands on dumps of lifelike pods, with no API server, at two sizes.

`stateful-set`, `deployment` and `explain-replicas` grow one workload on a fixed cluster; the others
grow nodes and pods alike. The peer of `report` is Python's `json.load`, which only decodes a dump.
"""

import subprocess
import sys
import tempfile

from tests.benchmarks import dumps, populations
from tests.benchmarks.contenders import JSON_LOAD, OURS
from tests.benchmarks.results import Target

CPU, MEMORY = "s of CPU", "MiB at peak"

# The dump, the arguments, and words that the answer must have.
ANY_APP = "app-00000"
COMMANDS = {
    "report": (dumps.even, "report --max-skew 1 -o json", ANY_APP),
    "report-uneven": (dumps.uneven, "report -o json", ANY_APP),
    "survive": (dumps.even, "survive -o json", ANY_APP),
    "read-cluster-info": (dumps.cluster_info, "report deploy/app-00000", ANY_APP),
    "read-many-files": (dumps.many_files, "report deploy/app-00000", ANY_APP),
    "read-yaml": (dumps.as_yaml, "report deploy/app-00000", ANY_APP),
    "explain": (dumps.even, "explain deploy/app-00000 -o json", ANY_APP),
    "explain-backlog": (dumps.backlog, "explain", "would go to"),
    "explain-replicas": (dumps.one_workload, "explain deploy/app-00000", "WOULD GO TO"),
    "apply": (dumps.even, "simulate --apply {chart}", "deploy/new-0"),
    "drain": (dumps.even, "simulate {drains}", ANY_APP),
    "lose-zone": (dumps.even, "simulate --lose-zone zone-a", ANY_APP),
    "fail-zone": (dumps.even, "simulate --fail-zone zone-a -o json", ANY_APP),
    "rebalance": (dumps.uneven, "simulate --rebalance -o json", "Rebalanced"),
    "stateful-set": (dumps.controllers, "simulate --scale sts/db={many} --restart sts/db", "after"),
    "deployment": (
        dumps.controllers,
        "simulate --scale deploy/web={many} --restart deploy/web",
        "after",
    ),
}
SIZES = {"15k": 15_000, "150k": 150_000}
CASES = {f"{name}-{size}": (name, pods) for name in COMMANDS for size, pods in SIZES.items()}
CONTENDERS = (OURS, JSON_LOAD)
LEFT_OUT = [(case, JSON_LOAD) for case, (name, _) in CASES.items() if name != "report"]
RUNS = 1
TARGETS = [
    Target(CPU, "report-150k", ("report-150k", JSON_LOAD), at_most=1),
    Target(MEMORY, "report-150k", ("report-150k", JSON_LOAD), at_most=0.1),
    *(
        Target(figure, f"{name}-150k", (f"{name}-15k", OURS), at_most=most)
        for figure, most in ((CPU, 15), (MEMORY, 10))
        for name in COMMANDS
    ),
]
# A child's peak starts at its parent's, and writing the dumps has made ours large.
_LAUNCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=sys.stderr)
"""
_LOAD = "import json, sys; print(json.load(open(sys.argv[1], 'rb'))['items'][-1])"


def measure(case, contender, scale):
    name, pods = CASES[case]
    (shape, arguments, expected), pods = COMMANDS[name], scale(pods)
    arguments = arguments.format(
        many=pods // 15,
        chart=dumps.dump(dumps.chart, pods),
        drains=" ".join(f"--drain {populations.node_name(n)}" for n in range(pods // 300 + 1)),
    )
    command = ["-m", "spread_scheduler", *arguments.split(), "-f", dumps.dump(shape, pods)]
    if contender == JSON_LOAD:
        command, expected = ["-c", _LOAD, command[-1]], "nodeName"
    with tempfile.TemporaryFile("w+") as output:
        launch = [sys.executable, "-c", _LAUNCH, sys.executable, *command]
        done = subprocess.run(launch, stdout=output, stderr=subprocess.PIPE, text=True)
        assert done.returncode == 0, done.stderr
        output.seek(0)
        assert any(expected in line for line in output), f"{command} did not say {expected!r}"
    return dict(zip((CPU, MEMORY), map(float, done.stderr.split()[-2:]), strict=True))
