"""One namespace is in trouble, and a plain pod arrives in another. 300 nodes.

Timed from just before the bystander's create request until a watch shows it bound. The target is
1 s, or twice kube-scheduler's time where that is longer. One that is not bound within 20 s counts
as 20 s.
"""

import time
from contextlib import contextmanager
from functools import partial

from spread_scheduler.sandbox.waiting import wait_for
from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import KUBE, OURS, await_start_up, started
from tests.benchmarks.results import Target
from tests.benchmarks.states import fresh_plane
from tests.benchmarks.usage import peak_mib
from tests.cluster.webhook import webhook

NODES, PODS, VICTIMS = 300, 300, 20
TROUBLED = "troubled"
GIVEN_UP_SECONDS = 20
FIGURE = "bystander s"
LONGEST_WEBHOOK_SECONDS = 30


def targets(cases):
    return [Target(FIGURE, case, (case, KUBE), at_most=2, per_at_least=0.5) for case in cases]


def measure_beside(trouble, contender, scale):
    """`trouble(plane, scale)` is a context manager, within which the bystander arrives."""
    nodes = populations.nodes(scale(NODES))
    with (
        fresh_plane("bystander", [objects.namespace(TROUBLED)], [nodes]) as plane,
        observe_binds(plane.api) as binds,
        started(plane, contender) as process,
    ):
        await_start_up(plane, process, binds)
        with trouble(plane, scale):
            sent = time.monotonic()
            plane.api.create(objects.pod("bystander"))
            given_up = sent + GIVEN_UP_SECONDS
            wait_for("the bystander", lambda: binds.times or time.monotonic() > given_up)
            process.require_running()
            bound = binds.times.get("bystander", given_up)
        memory = peak_mib(process)
    return {FIGURE: bound - sent, "peak MiB": memory}


def _troubled_pod(name, **spec):
    return objects.pod(name, namespace=TROUBLED, **spec)


@contextmanager
def _slow_writes(resource, operation, spec, plane, scale, **options):
    """The bystander arrives after the pods, once the webhook has been asked about one."""
    with webhook(plane, TROUBLED, resource, operation, **options) as hook:
        plane.api.create_many(_troubled_pod(f"pod-{i}", **spec) for i in range(scale(PODS)))
        wait_for("the webhook to be asked", lambda: hook.reviewed)
        yield


@contextmanager
def _hanging_deletions(plane, scale):
    plane.api.create(objects.priority_class("urgent", 1000))
    names = [populations.node_name(index) for index in range(scale(VICTIMS))]
    plane.api.create_many(_troubled_pod(f"victim-{on}", on=on, cpu="8") for on in names)
    with webhook(plane, TROUBLED, "pods", "DELETE", **_HANGS) as hook:
        urgent = {"cpu": "8", "priorityClassName": "urgent"}
        plane.api.create_many(
            _troubled_pod(f"urgent-{on}", nodeSelector={objects.HOST: on}, **urgent) for on in names
        )
        wait_for("the webhook to be asked", lambda: hook.reviewed)
        yield


_BINDS = partial(_slow_writes, "pods/binding", "CREATE", {})
_HANGS = {"seconds": 600, "timeoutSeconds": LONGEST_WEBHOOK_SECONDS}

CASES = {
    "slow-binds": partial(_BINDS, seconds=3),
    "hanging-binds": partial(_BINDS, **_HANGS),
    "fail-open": partial(_BINDS, seconds=600, failurePolicy="Ignore"),
    "refused-binds": partial(_BINDS, seconds=0, allows=False),
    "hanging-conditions": partial(_slow_writes, "pods/status", "UPDATE", {"cpu": "99"}, **_HANGS),
    "hanging-events": partial(_slow_writes, "events", "CREATE", {}, **_HANGS),
    "hanging-deletions": _hanging_deletions,
}
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = targets(CASES)


def measure(case, contender, scale):
    return measure_beside(CASES[case], contender, scale)
