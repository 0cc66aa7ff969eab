"""A fresh release on one cluster that has the quirks of all the managed ones at once."""

import socket
from contextlib import ExitStack

import pytest

from spread_scheduler.sandbox.resources import Kind
from spread_scheduler.sandbox.rollouts import settle
from tests.chart.rendering import CommandFailed, only
from tests.cli.commands import answer
from tests.cluster.admission.pods import GKE, LABEL, OURS, ordinary, scheduler_given
from tests.cluster.install import platforms
from tests.cluster.install.release import Release
from tests.cluster.install.replica import Replica, pod_address
from tests.cluster.install.test_lifecycle import LINUX, settled_pods
from tests.cluster.observe import eventually
from tests.objects import deployment, namespace, node, pod, replica_set, zones

CRITICAL = "['exempt', 'system', 'node-high', 'leader-election']"
CILIUM = Kind("cilium.io/v2", "ciliumnetworkpolicies", True)
KUBELET_PORT = 10250


@pytest.fixture
def plane_options(audit, tunnel):
    return {"apiserver_flags": [*audit.flags, *tunnel.flags, *platforms.OPENSHIFT_FLAGS]}


@pytest.fixture
def beside_a_kubelet(plane, api, route_to):
    """Runs a pod of a release at an address whose port 10250 is taken, and routes to it."""
    with ExitStack() as running:

        def run(release):
            ip = pod_address()
            running.enter_context(socket.create_server((ip, KUBELET_PORT)))
            replica = running.enter_context(Replica(plane, release.pods()[0], ip=ip))
            replica.wait_for("leading")
            route_to(replica)
            member = platforms.new_replica(api)
            eventually(lambda: scheduler_given(api, member) == OURS)

        yield run


def test_the_defaults_install_take_pods_and_upgrade(plane, api, kubelet, beside_a_kubelet, audit):
    api.create(namespace("shop", {LABEL: OURS}), zones({"a": 2, "b": 1}))
    platforms.refuse_flow_schemas(api, f"object.spec.priorityLevelConfiguration.name in {CRITICAL}")
    platforms.serve_eks_api(api)
    platforms.serve_kind(api, CILIUM.api_version, "CiliumNetworkPolicy", CILIUM.plural)
    with platforms.renaming_as_gke(plane):
        release = Release(plane).install(replicas=1)
        beside_a_kubelet(release)
        api.create(deployment("web", 2, namespace="shop", schedulerName="default-scheduler"))
        assert settle(api, "web", "shop") == {"a": 1, "b": 1}
        chosen = pod("web", namespace="shop", schedulerName="gke.io/topology-aware-auto")
        assert scheduler_given(api, chosen) == "gke.io/topology-aware-auto"
        [packed] = api.create(replica_set("packed", namespace="shop", schedulerName=GKE))
        member = pod("packed", namespace="shop", owner=packed, schedulerName=GKE)
        assert scheduler_given(api, member) == GKE
        assert scheduler_given(api, pod("bare", namespace="shop", schedulerName=GKE)) == GKE

        api.create(ordinary("default"))
        [waiting] = answer("explain", "--kubeconfig", plane.kubeconfig, "web")["items"]
        assert (api.get("Pod", "web")["spec"]["schedulerName"], waiting["noLeader"]) == (GKE, None)

    platforms.enforce_as_aks(api)
    server = [{"ipBlock": {"cidr": "192.0.2.1/32"}}]
    release.upgrade(replicas=1, networkPolicy={"enabled": True, "apiServer": server})
    allowed = api.request("GET", CILIUM.path(release.namespace, release.name))["spec"]
    assert allowed["endpointSelector"] == only("Deployment", release.objects())["spec"]["selector"]
    ports = [{"port": port, "protocol": "TCP"} for port in ("443", "6443")]
    assert allowed["egress"] == [{"toEntities": ["kube-apiserver"], "toPorts": [{"ports": ports}]}]
    assert audit.refused() == set()


@pytest.mark.long
def test_on_the_hosts_network_two_replicas_roll_on_two_nodes(plane, api, kubelet, beside_a_kubelet):
    api.create(namespace("shop", {LABEL: OURS}), [node(name, labels=LINUX) for name in "ab"])
    plane.start_kube_scheduler()
    release = Release(plane).install(hostNetwork=True)
    first = settled_pods(release)
    release.upgrade(hostNetwork=True, logLevel="debug")
    assert not first.keys() & settled_pods(release).keys()
    assert all(each["spec"]["hostNetwork"] for each in release.pods())
    beside_a_kubelet(release)


@pytest.mark.long
def test_the_flow_schemas_can_be_left_out_where_all_are_refused(plane, api):
    platforms.refuse_flow_schemas(api, "true")
    release = Release(plane)
    with pytest.raises(CommandFailed, match="flowcontrol-guardrails"):
        release.install()
    release.upgrade(flowSchemas={"enabled": False})
    assert release.pods()
