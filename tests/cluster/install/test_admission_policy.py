import pytest

from spread_scheduler.sandbox.resources import KINDS
from tests.chart.rendering import CommandFailed
from tests.cluster.install.release import Release
from tests.cluster.observe import eventually
from tests.objects import namespace, pod, replica_set

LABEL = "spread-scheduler/scheduler-name"
GATE = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
]
with_the_gate = pytest.mark.parametrize("plane_options", [{"apiserver_flags": GATE}], ids=[""])
ON = {"enabled": True}


def ordinary(namespace="shop", **fields):
    """A pod of a chart that has no schedulerName value."""
    built = pod("web", namespace=namespace, **fields)
    del built["spec"]["schedulerName"]
    return built


def scheduler_given(api, manifest):
    path = KINDS["Pod"].path(manifest["metadata"]["namespace"])
    return api.request("POST", path, manifest, params={"dryRun": "All"})["spec"]["schedulerName"]


@with_the_gate
def test_the_policy_hands_over_only_the_pods_that_it_should(plane, api):
    api.create(namespace("shop", {LABEL: "spread-scheduler"}), namespace("jobs", {LABEL: "batch"}))
    Release(plane).install(admissionPolicy=ON)
    eventually(lambda: scheduler_given(api, ordinary()) == "spread-scheduler")

    daemon_set = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}}
    mirror = {"kubernetes.io/config.mirror": "hash"}
    device = [{"name": "gpu", "resourceClaimName": "gpu"}]
    cases = {
        "of a ReplicaSet": ordinary(owner=replica_set("web"), labels={"app": "web"}),
        "names the default": pod("web", namespace="shop", schedulerName="default-scheduler"),
        "names another": pod("web", namespace="shop", schedulerName="volcano"),
        "in a namespace with no label": ordinary("default"),
        "in another release's namespace": ordinary("jobs"),
        "of a DaemonSet": ordinary(owner=daemon_set),
        "mirror": ordinary(on="a1", annotations=mirror),
        "claims a device": ordinary(resourceClaims=device),
    }
    assert {case: scheduler_given(api, manifest) for case, manifest in cases.items()} == (
        dict.fromkeys(cases, "default-scheduler")
        | {"of a ReplicaSet": "spread-scheduler", "names the default": "spread-scheduler"}
        | {"names another": "volcano"}
    )

    batch = Release(plane, "batch", namespace="shop")
    batch.install(admissionPolicy=ON, config={"schedulerName": "batch"})
    assert {p["spec"]["schedulerName"] for p in batch.pods()} == {"default-scheduler"}
    eventually(lambda: scheduler_given(api, ordinary("jobs")) == "batch")

    batch.uninstall()
    eventually(lambda: scheduler_given(api, ordinary("jobs")) == "default-scheduler")
    assert scheduler_given(api, ordinary()) == "spread-scheduler"


def test_without_the_gate_the_install_says_what_is_missing(plane):
    with pytest.raises(CommandFailed, match="which this cluster does not serve"):
        Release(plane).install(admissionPolicy=ON)
