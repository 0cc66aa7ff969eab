import pytest

from tests.cluster.faults.burst import NODES, Burst, tight_nodes


@pytest.fixture
def burst(api, proxy):
    api.create_many(tight_nodes(NODES))
    return Burst(api, proxy)


@pytest.fixture
def leader(burst, proxy, scheduler):
    """The elected leader, which reaches the API server through the proxy."""
    return scheduler(leader_elect=True, kubeconfig=proxy.kubeconfig())


@pytest.fixture
def standby(leader, scheduler):
    return scheduler(leader_elect=True, until="ready")
