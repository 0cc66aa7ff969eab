"""Each test runs on a stand-in, and as a long test on the real program."""

from contextlib import ExitStack

import pytest

from spread_scheduler.sandbox.autoscalers.autoscaler import Autoscaling
from spread_scheduler.sandbox.autoscalers.cluster_autoscaler import ClusterAutoscalerStandIn
from spread_scheduler.sandbox.autoscalers.karpenter import KarpenterStandIn
from spread_scheduler.sandbox.autoscalers.machines import BOOT_SECONDS, Machines
from spread_scheduler.sandbox.autoscalers.supply import Supply
from tests.cluster.autoscaling import programs
from tests.cluster.autoscaling.autoscaled import AutoscaledCluster

REAL_BOOT_SECONDS = {"a": 2, "b": 3, "c": 4}


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.long)])
def is_real(request):
    return request.param == "real"


@pytest.fixture
def autoscaled(plane, kubelet, is_real):
    """Starts "karpenter" or "cluster-autoscaler". Extra keywords are fields of the `Supply`."""
    api = plane.api
    makers = {
        ("karpenter", False): lambda: KarpenterStandIn(api),
        ("karpenter", True): lambda: programs.Karpenter(plane),
        ("cluster-autoscaler", False): lambda: ClusterAutoscalerStandIn(api),
        ("cluster-autoscaler", True): lambda: programs.ClusterAutoscaler(plane),
    }

    def start(name, **supply):
        machines = Machines(api, REAL_BOOT_SECONDS if is_real else BOOT_SECONDS)
        autoscaling = Autoscaling(api, makers[name, is_real](), machines, Supply(**supply))
        return AutoscaledCluster(api, running.enter_context(autoscaling))

    with ExitStack() as running:
        yield start


@pytest.fixture
def kube_scheduler(plane):
    with plane.start_kube_scheduler({"podMaxBackoffSeconds": 1}) as process:
        yield process
