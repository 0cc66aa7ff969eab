"""The real controllers, and a scheduler that has only the chart's permissions."""

import pytest

from spread_scheduler.sandbox.control_plane import CONTROLLERS, ControlPlane
from tests.chart.rendering import render
from tests.cluster.drains import ACCESS, draining
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.rebalancing.endpoints import ready_endpoints
from tests.cluster.wipe import wipe

__all__ = ["draining"]


@pytest.fixture(scope="module")
def own_plane(shared_plane):
    shared_plane.stop()
    more = ("endpointslice-controller", "resourcequota-controller")
    with ControlPlane(controllers=(*CONTROLLERS, *more)) as plane:
        yield plane


@pytest.fixture
def plane(own_plane):
    wipe(own_plane.api)
    return own_plane


@pytest.fixture
def fewest_ready(api):
    with ready_endpoints(api) as watching:
        yield watching


@pytest.fixture
def rebalancer(plane, api, proxy, scheduler, kubelet, tmp_path):
    """Starts one, behind the proxy. Extra keywords are the settings under `rebalance`."""
    chart = render("--no-hooks", config={"rebalance": {"enabled": True}})
    api.create([o for o in chart if o["kind"] in ACCESS or o["kind"].startswith("ValidatingAdm")])
    account = kubeconfig(
        plane, tmp_path, {"token": plane.service_account_token("spread-scheduler")}
    )

    def start(*flags, **rebalance):
        rebalance = {"enabled": True, "settleSeconds": 1, "trialSeconds": 1} | rebalance
        return scheduler(*flags, kubeconfig=proxy.kubeconfig(like=account), rebalance=rebalance)

    return start
