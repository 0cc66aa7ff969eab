"""Helm keeps records that a wipe would leave behind, so each test has a control plane to itself."""

import pytest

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
def plane_options(audit):
    return {"apiserver_flags": audit.flags}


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
