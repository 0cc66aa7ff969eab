"""Gates, with the chart's webhook, roles and policies. No pod is left gated."""

import subprocess
from base64 import b64encode
from collections import Counter

import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.model.gate import ADDED_PREFERENCE
from spread_scheduler.model.pod import GROUP_BY
from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.autoscalers import karpenter_api
from spread_scheduler.sandbox.autoscalers.karpenter_api import NODE_POOLS
from spread_scheduler.sandbox.autoscalers.supply import CAPACITY_TYPE, Supply, offerings
from spread_scheduler.sandbox.ports import LOOPBACK
from tests import objects as o
from tests.chart.rendering import only, render, rights
from tests.cli.commands import PROGRAM
from tests.cluster.admission.pods import dry_run
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.observe import events_of, eventually
from tests.cluster.rebalancing.conftest import ACCESS
from tests.spread.test_shares import MOSTLY_SPOT, annotated
from tests.spread.test_wishes import prefers

WITH_KARPENTER = "--api-versions=karpenter.sh/v1"
SHARED = annotated(MOSTLY_SPOT, CAPACITY_TYPE)
GATE, OTHER_GATE = {"name": "spread-scheduler/shares"}, {"name": "example.com/queue"}
LIFT = "PATCH /api/v1/namespaces/default/pods/[^/]*$"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def replica_pod(name, **fields):
    annotations = SHARED["annotations"] | {GROUP_BY: "app"}
    return o.pod(name, {"app": "web"}, annotations=annotations, **fields)


def is_gating(api):
    return GATE in dry_run(api, replica_pod("probe"))["spec"].get("schedulingGates", [])


def gated(api):
    return [pod for pod in api.list("Pod") if GATE in pod["spec"].get("schedulingGates", [])]


def given(api):
    found = (pod["metadata"]["annotations"].get(ADDED_PREFERENCE, "") for pod in api.list("Pod"))
    return Counter(each.partition("=")[2] for each in found)


def register(api, authority, port):
    """The chart's webhooks for the pods that name the scheduler."""
    chart = only("MutatingWebhookConfiguration", render(WITH_KARPENTER))
    bundle = b64encode(authority.cert_pem.bytes()).decode()
    webhooks = [each for each in chart["webhooks"] if each["name"].startswith(("named", "shares"))]
    for each in webhooks:
        url = f"https://{LOOPBACK}:{port}{each['clientConfig']['service']['path']}"
        each |= {"clientConfig": {"url": url, "caBundle": bundle}, "timeoutSeconds": 30}
    api.create(chart | {"webhooks": webhooks})
    eventually(lambda: is_gating(api))


def charts_account(plane, folder, **values):
    chart = render("--no-hooks", WITH_KARPENTER, **values)
    plane.api.create([o for o in chart if o["kind"] in ACCESS or "ValidatingAdm" in o["kind"]])
    return kubeconfig(plane, folder, {"token": plane.service_account_token("spread-scheduler")})


@pytest.fixture
def node_pool(api):
    definitions = [karpenter_api.schemaless_definition("NodePool", NODE_POOLS)]
    karpenter_api.install(api, definitions)
    supply = Supply(offerings(capacity_types=MOSTLY_SPOT))
    karpenter_api.put(api, NODE_POOLS, karpenter_api.node_pool(supply))
    yield
    karpenter_api.uninstall(api, definitions)


def test_the_chart_grants_the_patch_only_where_karpenter_is():
    assert rights(render(WITH_KARPENTER)) - rights(render()) == {("", "pods", "patch")}
    assert rights(render(WITH_KARPENTER, admissionWebhook={"gates": False})) == rights(render())


@pytest.mark.parametrize("moves", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_scheduler_may_lift_its_gate_and_change_nothing_else(plane, api, tmp_path, moves):
    config = {"rebalance": {"enabled": moves}}
    own = prefers("example.com/size", "large")
    api.create(o.pod("web", schedulingGates=[GATE, OTHER_GATE], affinity=own))
    lift = {"schedulingGates": [OTHER_GATE]}
    term = {"weight": 100, "preference": o.node_term(o.expression(CAPACITY_TYPE, "In", "spot"))}
    wrong = [
        {"spec": {"schedulingGates": []}},
        {"spec": {"schedulingGates": [GATE]}},
        {"spec": lift | {"activeDeadlineSeconds": 1}},
        {"spec": lift | {"nodeSelector": {"a": "b"}}},
        {"spec": lift | {"affinity": {"nodeAffinity": {PREFERRED: [term]}}}},
        {"metadata": {"finalizers": ["example.com/keep"]}},
    ]
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1"}
    for_a_move = [{"labels": {"app": "other"}}, {"ownerReferences": [owner]}]
    with Api(charts_account(plane, tmp_path, config=config)) as ours:

        def refuses(patch):
            path, kind = "/api/v1/namespaces/default/pods/web", "application/merge-patch+json"
            try:
                ours.request("PATCH", path, patch, params={"dryRun": "All"}, content_type=kind)
            except ApiError as error:
                return "spread-scheduler may change" in str(error)
            return False

        eventually(lambda: refuses(wrong[0]))
        eventually(lambda: refuses(wrong[-1]))
        assert [patch for patch in wrong if not refuses(patch)] == []
        assert [refuses({"metadata": each}) for each in for_a_move] == [not moves] * 2
        both = {"nodeAffinity": {PREFERRED: [term, *own["nodeAffinity"][PREFERRED]]}}
        ours.patch("Pod", "web", {"spec": lift | {"affinity": both}})


def test_no_pod_is_left_gated(plane, api, node_pool, replica, authority, proxy, tmp_path):
    account = charts_account(plane, tmp_path)
    behind_the_proxy = {"kubeconfig": proxy.kubeconfig(like=account)}
    first = replica(**behind_the_proxy)
    register(api, authority, first.port)

    own = {"affinity": prefers("example.com/size", "large"), "schedulingGates": [OTHER_GATE]}
    [created] = api.create(replica_pod("own", **own))
    assert created["spec"]["schedulingGates"] == [OTHER_GATE, GATE]
    eventually(lambda: not gated(api))
    spec = api.get("Pod", "own")["spec"]
    assert spec["schedulingGates"] == [OTHER_GATE]
    _ours, *kept = spec["affinity"]["nodeAffinity"][PREFERRED]
    assert kept == own["affinity"]["nodeAffinity"][PREFERRED]

    # A crash: the next leader goes on where the turns had got to.
    first.kill()
    api.create([replica_pod(f"web-{n}", schedulingGates=[GATE]) for n in range(7)])
    second = replica(**behind_the_proxy)
    eventually(lambda: not gated(api))
    assert given(api) == {"on-demand": 2, "spot": 6}

    # The preference is refused, and then the lifting too.
    proxy.answer(403, LIFT, times=2)
    api.create(replica_pod("refused", schedulingGates=[GATE]))
    eventually(lambda: not gated(api))
    assert given(api)[""] == 1
    eventually(lambda: any("could not be removed" in e["note"] for e in events_of(api, "refused")))

    # An uninstall.
    second.kill()
    api.create(replica_pod("last", schedulingGates=[GATE]))
    command = [*PROGRAM, "clean-up", f"--kubeconfig={account}"]
    assert "Lifted the gate of default/last." in subprocess.check_output(command, text=True)
    assert not gated(api)


@pytest.mark.long
def test_no_pod_is_gated_without_the_permission_to_lift_the_gate(
    plane, api, node_pool, replica, authority, tmp_path
):
    register(api, authority, replica(kubeconfig=charts_account(plane, tmp_path)).port)
    api.delete("ClusterRoleBinding", "spread-scheduler.spread-scheduler.gates")
    eventually(lambda: not is_gating(api))


@pytest.mark.long
def test_a_standby_lifts_what_the_leader_does_not_and_gating_stops_meanwhile(
    api, node_pool, replica, authority, proxy
):
    leader = replica(leader_elect=True, kubeconfig=proxy.kubeconfig())
    register(api, authority, leader.port)
    proxy.answer(500, LIFT, times=None)
    api.create(replica_pod("first"))
    eventually(lambda: not is_gating(api))
    assert len(gated(api)) == 1

    standby = replica(leader_elect=True, until="ready")
    eventually(lambda: not gated(api))
    eventually(lambda: is_gating(api))
    assert not standby.logged("leading")

    # As in a rollback to a release that knows no gates.
    api.create(replica_pod("second"))
    assert len(gated(api)) == 1
    eventually(lambda: events_of(api, "second"))
    assert standby.stop() == 0
    assert not gated(api)
