"""Starts one of the three programs that are compared. Each takes the pods that name ours."""

import sys
from contextlib import contextmanager

from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.process import Process
from tests import objects

OURS, KUBE, CEILING = "spread-scheduler", "kube-scheduler", "ceiling"
DEFAULT_SCHEDULER = "default-scheduler"
JSON_LOAD = "json.load"  # what any script that reads a dump starts with


@contextmanager
def started(plane, contender, module="spread_scheduler", flags=(), kubeconfig=None):
    """Ours runs as the chart runs it: default settings, leader election, HTTP server at `url`."""
    kubeconfig = kubeconfig or plane.kubeconfig
    if contender == KUBE:
        profiles = {"profiles": [{"schedulerName": SCHEDULER_NAME}]}
        yield plane.start_kube_scheduler(profiles, kubeconfig=kubeconfig)
        return
    with reserved_port() as port:
        address = f"{LOOPBACK}:{port}"
        arguments = {
            OURS: [module, "run", f"--kubeconfig={kubeconfig}", f"--http-address={address}"],
            CEILING: ["tests.benchmarks.ceiling", kubeconfig],
        }[contender]
        log = plane.folder / f"{contender}.log"
        with Process([sys.executable, "-m", *arguments, *flags], log) as process:
            process.url = f"http://{address}"
            yield process


def await_start_up(plane, process, binds, scheduler_name=SCHEDULER_NAME, namespace="default"):
    """Has it bind a pod that asks for nothing, and forgets that bind."""
    name = f"first-for-{scheduler_name}"
    plane.api.create(objects.pod(name, namespace=namespace, schedulerName=scheduler_name))
    binds.wait(1, process)
    del binds.times[name]
