"""A real control plane, a stand-in kubelet and the scheduler, for each test."""

from contextlib import ExitStack

import pytest

from spread_scheduler.sandbox.binaries import is_at_least
from spread_scheduler.sandbox.control_plane import ControlPlane
from spread_scheduler.sandbox.kubelet import Kubelet
from spread_scheduler.sandbox.scheduler import Scheduler
from tests.cluster.forked import ForkedScheduler
from tests.cluster.proxy import Proxy
from tests.cluster.wipe import wipe

LOG_LINES_SHOWN = 60


def pytest_runtest_setup(item):
    for marker in item.iter_markers("since"):
        if not is_at_least(*marker.args):
            pytest.skip(f"needs Kubernetes {marker.args[0]}")


class SharedPlane:
    """Starts a control plane when a test asks, and keeps it for the next one."""

    def __init__(self):
        self._running = ExitStack()
        self._plane = None

    def clean(self):
        if self._plane is None:
            self._plane = self._running.enter_context(ControlPlane(users=["tester"]))
        else:
            wipe(self._plane.api)
        return self._plane

    def stop(self):
        self._plane = None
        self._running.close()


@pytest.fixture(scope="session")
def shared_plane():
    shared = SharedPlane()
    yield shared
    shared.stop()


@pytest.fixture
def plane_options():
    """Override or parametrize this with ControlPlane's arguments for a plane of the test's own."""


@pytest.fixture
def plane(shared_plane, plane_options):
    """An empty cluster. On the shared one, the user `tester` has no rights."""
    if plane_options is None:
        yield shared_plane.clean()
    else:
        shared_plane.stop()
        with ControlPlane(**plane_options) as own:
            yield own


@pytest.fixture
def api(plane):
    return plane.api


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as running:
        yield running


@pytest.fixture
def kubelet(api):
    """Without this fixture, bound pods stay Pending and terminating pods stay."""
    with Kubelet(api) as running:
        yield running


@pytest.fixture
def scheduler(plane, tmp_path_factory):
    """Starts `spread-scheduler run`; extra keywords are its settings."""
    started, logs = [], tmp_path_factory.mktemp("logs")

    def start(*flags, leader_elect=False, until="leading", kubeconfig=None, env=None, **settings):
        flags = flags if leader_elect else ("--no-leader-elect", *flags)
        log = logs / f"spread-scheduler-{len(started)}.log"
        kind = Scheduler if env else ForkedScheduler  # a variable may matter at start-up
        started.append(kind(log, kubeconfig or plane.kubeconfig, settings, flags, env))
        if until:
            started[-1].wait_for(until)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        # pytest shows this only for a test that failed.
        print(process.log.stem, *process.output().splitlines()[-LOG_LINES_SHOWN:], sep="\n")
