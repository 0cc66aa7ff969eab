"""Helm finds Karpenter, and neither its rollback nor its uninstall leaves a pod gated."""

import pytest

from tests.cluster.admission.test_gates import (
    GATE,
    gated,
    given,
    is_gating,
    node_pool,  # noqa: F401
    replica_pod,
)
from tests.cluster.install.release import Release
from tests.cluster.install.test_rebalancing import (
    crash,
    leftovers,
    roll_out,
    uninstall_with_its_hook,
)
from tests.cluster.observe import eventually

VALUES = {"replicas": 1, "config": {"preemption": False}}


@pytest.mark.long
@pytest.mark.usefixtures("node_pool")
def test_a_rollback_and_an_uninstall_leave_no_pod_gated(plane, api, start, audit, route_to):
    release = Release(plane).install(**VALUES, admissionWebhook={"gates": False})
    roll_out(release, lambda: release.upgrade(**VALUES, admissionWebhook={"timeoutSeconds": 9}))
    [leader] = start(release)
    route_to(leader)
    eventually(lambda: is_gating(api))
    api.create(replica_pod("first"))
    eventually(lambda: given(api) == {"on-demand": 1})
    assert audit.refused() == set()

    crash(leader, release)
    api.create(replica_pod("second", schedulingGates=[GATE]))
    roll_out(release, release.rollback)
    [leader] = start(release)
    eventually(lambda: not gated(api))

    crash(leader, release)
    release.upgrade(**VALUES)
    api.create(replica_pod("third", schedulingGates=[GATE]))
    uninstall_with_its_hook(release)
    assert not gated(api)
    eventually(lambda: not leftovers(api))
