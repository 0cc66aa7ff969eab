"""Helm keeps records that a wipe would leave behind, so each test has a control plane to itself."""

from functools import partial

import pytest

from tests.benchmarks.background import in_background
from tests.cluster.conftest import LOG_LINES_SHOWN
from tests.cluster.install.audit import Audit
from tests.cluster.install.replica import THIS_CHECKOUT, Replica
from tests.cluster.install.tunnel import Tunnel


@pytest.fixture
def audit(tmp_path):
    return Audit(tmp_path)


@pytest.fixture
def tunnel(tmp_path_factory):
    return Tunnel(tmp_path_factory.mktemp("tunnel"))  # a socket's path must be short


@pytest.fixture
def route_to(api, tunnel):
    """Leads the calls of the webhooks to a replica, on a control plane with the tunnel's flags."""
    with in_background(api, tunnel.serve()):
        yield partial(tunnel.route, api)


@pytest.fixture
def plane_options(audit, tunnel):
    return {"apiserver_flags": [*audit.flags, *tunnel.flags]}


@pytest.fixture
def start(plane):
    """Runs each pod of a release, and returns the replicas, ready and with the leader first."""
    started = []

    def start_pods(release, image=THIS_CHECKOUT):
        replicas = []
        for pod in release.pods():
            replicas.append(Replica(plane, pod, image))
            started.append(replicas[-1])
            replicas[-1].wait_for("ready")
            replicas[0].wait_for("leading")
        return replicas

    yield start_pods
    for replica in started:
        replica.kill()
        print(replica.name, *replica.output().splitlines()[-LOG_LINES_SHOWN:], sep="\n")
