"""Schedulers with drains on, behind the chart's webhooks and with only the chart's permissions."""

from contextlib import ExitStack

import pytest

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from tests.chart.rendering import only, render
from tests.cluster.admission.pods import LABEL, OURS, ordinary, scheduler_given
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.observe import eventually
from tests.objects import namespace

ACCESS = ("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")


@pytest.fixture
def draining(plane, api, scheduler, kubelet, tmp_path):
    """Starts the leader, and perhaps a standby, which is then the one that the API server asks.
    Extra keywords are the settings under `rebalance`."""

    def start(replicas=1, **rebalance):
        rebalance = {"drains": True} | rebalance
        chart = render("--no-hooks", config={"rebalance": rebalance})
        api.create([o for o in chart if o["kind"] in ACCESS or o["kind"].startswith("Validating")])
        token = {"token": plane.service_account_token("spread-scheduler")}
        ports = [reserved.enter_context(reserved_port()) for _ in range(replicas)]
        configuration = only("MutatingWebhookConfiguration", chart)
        for webhook in configuration["webhooks"]:
            path = webhook["clientConfig"]["service"]["path"]
            webhook["clientConfig"] = {"url": f"https://{LOOPBACK}:{ports[-1]}{path}"}
        api.create(configuration)
        started = [
            scheduler(
                f"--webhook-address={LOOPBACK}:{port}",
                leader_elect=replicas > 1,
                until=until,
                kubeconfig=kubeconfig(plane, tmp_path, token),
                rebalance=rebalance,
            )
            for port, until in zip(ports, ("leading", "ready"), strict=False)
        ]
        # The webhook takes a pod only once it is called, and knows of a leader.
        api.create(namespace("shop", {LABEL: OURS}))
        eventually(lambda: scheduler_given(api, ordinary()) == OURS)
        return started

    with ExitStack() as reserved:
        yield start
