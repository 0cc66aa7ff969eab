"""The leader's webhook is asked 50 times a second while it works off the throughput backlog.

The reviews go straight to it over open connections, as the API server's do, and count from the
first bind to the last. The same reviews go to an idle process that decides nothing, which shows
how much of the time is the wait for a core.
"""

import statistics
import sys

import trustme

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.process import Process
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import OURS, started
from tests.benchmarks.populations import NODES, web_pod, web_row
from tests.benchmarks.results import Target
from tests.benchmarks.scenarios.throughput import PODS
from tests.benchmarks.states import fresh_plane

CASES = ("services",)
CONTENDERS = (OURS,)
RUNS = 3
TARGETS = [Target("p99 ms", "services", at_most=20)]


def measure(case, contender, scale):
    count = scale(PODS)
    created = [web_pod(**web_row(index)) for index in range(count)] + populations.services()
    with (
        fresh_plane(case, created, [populations.nodes(scale(NODES))]) as plane,
        observe_binds(plane.api) as binds,
        reserved_port() as port,
        reserved_port() as idle_port,
    ):
        folder = _with_certificates(plane.folder)
        flags = f"--webhook-address={LOOPBACK}:{port}", f"--webhook-certs={folder}"
        with (
            _program(folder, "serve", idle_port, folder),
            _program(folder, "ask", folder, port, idle_port) as asking,
            started(plane, contender, flags=flags) as process,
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
