"""From an earlier release's chart and code, taken from git, to this checkout's, and back."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from spread_scheduler.sandbox import binaries
from spread_scheduler.sandbox.rollouts import settle
from tests.chart.rendering import CHART, PROJECT, REPOSITORY, CommandFailed, run
from tests.cluster.admission.pods import DEFAULT, GKE, LABEL, OURS, scheduler_given
from tests.cluster.install import platforms
from tests.cluster.install.release import Release
from tests.cluster.install.replica import THIS_CHECKOUT, Replica
from tests.cluster.install.test_lifecycle import LINUX, RESTRICTED, exists, settled_pods
from tests.cluster.observe import eventually
from tests.objects import deployment, namespace, node
from tests.released.recording import FORMATS

pytestmark = pytest.mark.long

COMMITS = {"0.1.0": "6450162", "0.2.0": "83d0ecc"}
HELMS = {"helm3": lambda: binaries.helm("3.19.0"), "helm4": lambda: binaries.binary("helm")}
BETA_POLICY = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
]
INSTALL = "--create-namespace", f"--set=image.repository={REPOSITORY}"
NEW_IMAGE = "--set=image.tag=new"


def checkout(version, folder):
    archive = folder / "release.tar"
    try:
        run("git", "-C", PROJECT, "archive", f"--output={archive}", COMMITS[version])
    except CommandFailed as error:
        pytest.fail(f"{version} comes from git's history: try git fetch --unshallow. {error}")
    run("tar", "-xf", archive, "-C", folder)
    return folder


@pytest.fixture
def platform():
    return "any"


@pytest.fixture
def flags(platform, tunnel):
    own = {"OpenShift": platforms.OPENSHIFT_FLAGS, "beta": BETA_POLICY}
    return [*tunnel.flags, *own.get(platform, [])]


@pytest.fixture
def plane_options(flags):
    return {"apiserver_flags": flags}


@pytest.fixture(params=HELMS)
def helm(request, plane):
    program, where = HELMS[request.param](), f"--kubeconfig={plane.kubeconfig}"
    return lambda verb, *rest: run(program, verb, OURS, *rest, f"--namespace={OURS}", where)


@pytest.fixture
def running(route_to):
    with ExitStack() as stack:
        yield stack


@pytest.mark.parametrize("platform", ["AKS", "EKS", "GKE", "OpenShift"])
def test_no_workloads_pod_is_restarted(
    platform, helm, plane, api, kubelet, route_to, running, tmp_path
):
    old = checkout("0.2.0", tmp_path)
    old_image = replace(THIS_CHECKOUT, env=THIS_CHECKOUT.env | {"PYTHONPATH": old / "operator"})
    release, replicas = Release(plane, namespace=OURS), []
    api.create(namespace("shop", {LABEL: OURS}), [node(f"{z}1", z, labels=LINUX) for z in "abc"])
    plane.start_kube_scheduler({"profiles": [{"schedulerName": name} for name in (DEFAULT, GKE)]})
    member = platforms.new_replica(api)
    default = GKE if platform == "GKE" else DEFAULT
    if platform == "EKS":
        platforms.serve_eks_api(api)
    elif platform == "GKE":  # were leader-election refused too, 0.2.0 could not be installed
        platforms.refuse_flow_schemas(
            api, "object.spec.priorityLevelConfiguration.name == 'exempt'"
        )
        running.enter_context(platforms.renaming_as_gke(plane))
    elif platform == "OpenShift":
        api.create(namespace(OURS, RESTRICTED))

    def run_replicas(image):
        """In the order of a rollout: the new ones are ready before the old ones stop."""
        if platform == "AKS":
            assert platforms.enforce_as_aks(api) == (image is old_image)
        settled_pods(release)
        former = replicas[:]
        replicas[:] = [running.enter_context(Replica(plane, pod, image)) for pod in release.pods()]
        for replica in replicas:
            replica.wait_for("ready")
        route_to(replicas[0])
        assert [replica.stop() for replica in former] == [0] * len(former)
        eventually(lambda: any(replica.logged("leading") for replica in replicas))
        taker = GKE if platform == "GKE" and image is old_image else OURS
        eventually(lambda: scheduler_given(api, member) == taker)

    def workloads():
        pods = [each for each in api.list("Pod", "shop") if "schedulingGates" not in each["spec"]]
        assert not [each for each in pods if "deletionTimestamp" in each["metadata"]]
        return {each["metadata"]["uid"]: each["spec"]["nodeName"] for each in pods}

    def deploy(name):
        before = workloads()
        for suffix, scheduler_name in {"taken": DEFAULT, "named": OURS}.items():
            labelled = f"{name}-{suffix}"
            api.create(deployment(labelled, 3, namespace="shop", schedulerName=scheduler_name))
            assert sum(settle(api, labelled, "shop").values()) == 3
        return before | workloads()

    webhook = "--set=admissionWebhook.enabled=true"
    helm("install", old / "charts" / OURS, *INSTALL, "--wait", webhook)
    run_replicas(old_image)
    expected = deploy("installed")

    steps = [
        ("upgraded", THIS_CHECKOUT, ("upgrade", CHART, "--reset-then-reuse-values", NEW_IMAGE)),
        ("changed", THIS_CHECKOUT, ("upgrade", CHART, "--reuse-values", "--set=logLevel=debug")),
        ("rolled-back", old_image, ("rollback", "1")),
        ("reused", THIS_CHECKOUT, ("upgrade", CHART, "--reuse-values", NEW_IMAGE)),
    ]
    for name, image, command in steps:
        helm(*command, "--wait")
        run_replicas(image)
        assert workloads() == expected, name
        expected = deploy(name)

    objects = release.objects()
    helm("uninstall", "--wait")
    eventually(lambda: not any(exists(api, obj) for obj in objects))
    eventually(lambda: scheduler_given(api, member) == default)
    assert workloads() == expected


@pytest.mark.parametrize("helm", ["helm4"], indirect=True)
def test_the_imitation_of_aks_fails_an_upgrade_of_the_old_chart(helm, api, tmp_path):
    chart = checkout("0.2.0", tmp_path) / "charts" / OURS
    helm("install", chart, *INSTALL, "--set=admissionWebhook.enabled=true")
    platforms.enforce_as_aks(api)
    with pytest.raises(CommandFailed, match='conflict with "admissionsenforcer"'):
        helm("upgrade", chart, "--reuse-values")


@pytest.mark.since("1.34")
@pytest.mark.parametrize("version", COMMITS)
@pytest.mark.parametrize("platform", ["beta"])
def test_a_release_that_had_the_beta_policy_outlives_that_api(
    version, helm, plane, flags, api, tmp_path
):
    helm(
        "install",
        checkout(version, tmp_path) / "charts" / OURS,
        *INSTALL,
        "--set=admissionPolicy.enabled=true",
    )
    assert "the webhook takes the policy's place" in helm("upgrade", CHART, "--reuse-values")
    [configuration] = api.list("MutatingWebhookConfiguration")
    assert configuration["webhooks"][0]["namespaceSelector"] == {"matchLabels": {LABEL: OURS}}

    flags.clear()
    plane.restart_apiserver()
    helm("upgrade", CHART, "--reuse-values")
    helm("uninstall")
    assert not api.list("MutatingWebhookConfiguration")


@pytest.mark.since("1.34")
@pytest.mark.parametrize(("version", "stored"), [*zip(COMMITS, FORMATS, strict=True)], ids=COMMITS)
@pytest.mark.parametrize("platform", ["beta"])
def test_a_release_with_every_value_set_keeps_them(version, stored, helm, plane, api, tmp_path):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        platforms.serve_kind(api, "monitoring.coreos.com/v1", kind, f"{kind.lower()}s")
    platforms.serve_kind(api, "cert-manager.io/v1", "Certificate", "certificates")
    chart = checkout(version, tmp_path) / "charts" / OURS
    helm("install", chart, "--create-namespace", f"--values={stored / 'values.yaml'}")
    for reuse in ("--reuse-values", "--reset-then-reuse-values"):
        helm("upgrade", CHART, reuse)
        [ours] = api.list("Deployment", OURS)
        assert ours["spec"]["replicas"] == 3
        assert api.get("MutatingWebhookConfiguration", "spread-scheduler.even")
    helm("rollback", "1")
