"""Pods to be admitted, and the scheduler that each must end with, by policy or by webhook."""

from spread_scheduler.sandbox.manifests import SCHEDULER_NAME as OURS
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.service.webhook.review import MARK
from tests.objects import manifest, pod, replica_set

LABEL = "spread-scheduler/scheduler-name"
DEFAULT = "default-scheduler"
GKE = "gke.io/optimize-utilization-scheduler"
TERMS = "spread-scheduler/anti-affinity-terms"
GPU = "example.com/gpu"
BY_NAME = "deviceclass.resource.kubernetes.io/gpus"
GPUS = manifest("DeviceClass", "gpus", spec={"extendedResourceName": GPU})
DEVICE_GATE = "--feature-gates=DRAExtendedResource=true"
CLAIMS = [{"name": "gpu", "resourceClaimName": "gpu"}]


def ordinary(namespace="shop", **fields):
    """A pod of a chart that has no schedulerName value."""
    built = pod("web", namespace=namespace, **fields)
    del built["spec"]["schedulerName"]
    return built


def limited_to_one(resource, built, containers="containers"):
    wanting = {"name": "wanting", "image": "none", "resources": {"limits": {resource: "1"}}}
    built["spec"].setdefault(containers, []).append(wanting)
    return built


def dry_run(api, manifest):
    path = KINDS["Pod"].path(manifest["metadata"]["namespace"])
    unborn = manifest | {"metadata": manifest["metadata"] | {"name": "dry-run"}}
    return api.request("POST", path, unborn, params={"dryRun": "All"})


def scheduler_given(api, manifest):
    return dry_run(api, manifest)["spec"]["schedulerName"]


def assert_only_taken_pods_get_kubernetes_rule_for_terms(api):
    def annotations(built):
        given = dry_run(api, built)["metadata"].get("annotations", {})
        return {key: text for key, text in given.items() if key != MARK} or None

    assert annotations(ordinary()) == {TERMS: "any"}
    assert annotations(ordinary(annotations={"a/b": "ü"})) == {"a/b": "ü", TERMS: "any"}
    assert annotations(ordinary(annotations={TERMS: "all"})) == {TERMS: "all"}
    assert annotations(pod("web", namespace="shop")) is None
    assert annotations(ordinary("default")) is None


def assert_takes_only_the_pods_that_it_should(api):
    """The namespace shop is labelled for us, and jobs for another release."""
    daemon_set = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}}
    mirror = {"kubernetes.io/config.mirror": "hash"}
    cases = {
        "of a ReplicaSet": (ordinary(owner=replica_set("web"), labels={"app": "web"}), OURS),
        "names the default": (pod("web", namespace="shop", schedulerName=DEFAULT), OURS),
        "names us": (pod("web", namespace="shop"), OURS),
        "names another": (pod("web", namespace="shop", schedulerName="volcano"), "volcano"),
        "in a namespace with no label": (ordinary("default"), DEFAULT),
        "in another release's namespace": (ordinary("jobs"), DEFAULT),
        "of a release": (ordinary(labels={"app.kubernetes.io/name": OURS}), DEFAULT),
        "of a DaemonSet": (ordinary(owner=daemon_set), DEFAULT),
        "mirror": (ordinary(on="a1", annotations=mirror), DEFAULT),
        "claims a device": (ordinary(resourceClaims=CLAIMS), DEFAULT),
        "wants a class's resource": (limited_to_one(GPU, ordinary()), DEFAULT),
        "wants it to start": (limited_to_one(GPU, ordinary(), "initContainers"), DEFAULT),
        "wants it and names us": (limited_to_one(GPU, pod("web", namespace="shop")), DEFAULT),
        "wants a class by name": (limited_to_one(BY_NAME, ordinary()), DEFAULT),
        "wants a device plugin's": (limited_to_one("example.com/nic", ordinary()), OURS),
    }
    given = {case: scheduler_given(api, built) for case, (built, _) in cases.items()}
    assert given == {case: expected for case, (_, expected) in cases.items()}
    assert_only_taken_pods_get_kubernetes_rule_for_terms(api)
