"""How the scheduler and the commands learn of an autoscaler, and of zones without a node."""

import pytest

from spread_scheduler.kube.lease import ZONES_ANNOTATION
from spread_scheduler.kube.watch import ABSENT_SECONDS
from tests import objects as o
from tests.cli.commands import zones
from tests.cluster.observe import bound, events_of, eventually
from tests.cluster.test_commands import live


def two_in_zone_a(api):
    api.create(o.zones({"a": 2}), o.deployment("web", 2))
    eventually(lambda: api.get("Deployment", "web")["status"].get("readyReplicas") == 2)


def test_report_knows_the_zone_whose_last_node_has_gone(plane, api, kubelet, scheduler):
    scheduler(leader_elect=True)
    api.create(o.node("b1", "b"), o.pod("seen"))
    bound(api, "seen")
    api.delete("Node", "b1")
    two_in_zone_a(api)
    api.create(o.manifest("ConfigMap", "cluster-autoscaler-status", "kube-system"))
    lease = lambda: api.get("Lease", "spread-scheduler")["metadata"]  # noqa: E731
    eventually(lambda: ZONES_ANNOTATION in lease().get("annotations", {}))
    api.delete("Pod", "seen")
    [row] = live(plane, "report", "deploy/web")["items"]
    assert zones(row) == {"a": 2, "b": 0}
    assert "set autoscaling.constraint to hard" in row["cure"]


@pytest.mark.long
@pytest.mark.parametrize("is_real", [False])
def test_a_karpenter_that_is_installed_later_is_noticed(plane, api, autoscaled, scheduler):
    scheduler()
    two_in_zone_a(api)
    cluster = autoscaled("karpenter", pool_zones=("b",))
    assert zones(live(plane, "report")["items"][0]) == {"a": 2, "b": 0}

    def is_told():
        api.delete("Pod", api.list("Pod")[0]["metadata"]["name"])
        cluster.await_pods()
        return bool(events_of(api, reason="UnevenSpread"))

    eventually(is_told, 3 * ABSENT_SECONDS)
