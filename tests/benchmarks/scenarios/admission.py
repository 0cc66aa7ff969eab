"""The leader's webhook is asked 50 times a second while it works off the throughput backlog.

The reviews go straight to it over open connections, as the API server's do, and count from the
first bind to the last. The same reviews go to an idle process that decides nothing, which shows
how much of the time is the wait for a core. The way across the network is the same for both, and is
left out.
"""

import statistics
import sys

import trustme

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.process import Process
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import OURS
from tests.benchmarks.managed import DELAYS
from tests.benchmarks.results import Target
from tests.benchmarks.scenarios.throughput import PODS, backlog

CASES = DELAYS
CONTENDERS = (OURS,)
RUNS = 3
ADDED = "p99 ms over the idle process's"
TARGETS = [Target(ADDED, case, at_most=20) for case in CASES]


def measure(case, contender, scale):
    count = scale(PODS)
    with (
        backlog("services", case, contender, scale) as cluster,
        observe_binds(cluster.api) as binds,
        reserved_port() as idle_port,
        cluster.busy_default_scheduler(),
    ):
        folder = _with_certificates(cluster.plane.folder)
        with (
            _program(folder, "serve", idle_port, folder),
            cluster.started(contender, [f"--webhook-certs={folder}"]) as process,
            _program(folder, "ask", folder, port := cluster.webhook_port, idle_port) as asking,
        ):
            binds.wait(count, process)
            asking.require_running()
            lines = asking.output().split("\n")[:-1]
    first, last = min(binds.times.values()), max(binds.times.values())
    ours, idle = (_milliseconds(lines, each, first, last) for each in (port, idle_port))
    percentiles, idle_percentiles = (
        statistics.quantiles(each, n=100, method="inclusive") for each in (ours, idle)
    )
    return {
        ADDED: percentiles[98] - idle_percentiles[98],
        "p99 ms": percentiles[98],
        "p50 ms": percentiles[49],
        "slowest ms": max(ours),
        "p99 ms of the idle process": idle_percentiles[98],
        "reviews": len(ours),
        "pods/s": (count - 1) / (last - first),
    }


def _with_certificates(folder):
    authority = trustme.CA()
    leaf = authority.issue_cert(LOOPBACK)
    authority.cert_pem.write_to_path(folder / "ca.crt")
    leaf.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    leaf.private_key_pem.write_to_path(folder / "tls.key")
    return folder


def _program(folder, role, *arguments):
    command = [sys.executable, "-m", "tests.benchmarks.reviews", role, *map(str, arguments)]
    return Process(command, folder / f"{role}.log")


def _milliseconds(lines, port, first, last):
    rows = [map(float, line.split()) for line in lines if line.startswith(f"{port} ")]
    during = [(took, patched) for _, sent, took, patched in rows if first <= sent <= last]
    assert all(patched for _, patched in during), "a review did not give us its pod"
    return [took for took, _ in during]
