"""The API server has few seats for service accounts, and slow binds take them all."""

import pytest

from tests.cluster.install.release import Release
from tests.cluster.observe import bound, eventually
from tests.cluster.webhook import webhook
from tests.objects import namespace, node, pod, pods


@pytest.fixture
def plane_options():
    """These leave 9 seats to `workload-low`."""
    return {"apiserver_flags": ["--max-requests-inflight=14", "--max-mutating-requests-inflight=7"]}


def test_the_lease_is_kept_and_another_namespace_gets_the_next_seat(plane, api, start):
    api.create(node("n", pods=1000), namespace("troubled"))
    release = Release(plane).install(replicas=1)
    [leader] = start(release)

    def renewal():
        return api.get("Lease", "spread-scheduler", release.namespace)["spec"]["renewTime"]

    with webhook(plane, "troubled", "pods/binding", seconds=3) as hook:
        api.create_many(pods(100, "slow", namespace="troubled"))
        eventually(lambda: len(hook.reviewed) >= 9)
        before = renewal()
        api.create(pod("bystander"))

        bound(api, "bystander")
        eventually(lambda: renewal() != before)

        assert len(hook.reviewed) < 50, "they waited behind the binds that were sent before them"
    assert not leader.logged("lease unreachable")
    assert not leader.logged("not leading")
