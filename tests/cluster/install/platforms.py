"""What managed clusters do to a release, imitated on a real API server from public reports."""

import json
import ssl
from base64 import b64encode
from contextlib import contextmanager

from aiohttp import web

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.api import MERGE_PATCH
from spread_scheduler.sandbox.ports import LOOPBACK
from spread_scheduler.sandbox.resources import KINDS
from tests.cluster.admission.pods import DEFAULT, GKE, ordinary, scheduler_given
from tests.cluster.observe import eventually
from tests.objects import expression, manifest, replica_set

WEBHOOKS = KINDS["MutatingWebhookConfiguration"]
AKS_EXCLUSIONS = [
    expression("control-plane", "NotIn", "true"),
    expression("kubernetes.azure.com/managedby", "NotIn", "aks"),
]
GATES = [{"name": "example.com/never"}]
OPENSHIFT_FLAGS = ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]


def enforce_as_aks(api):
    """One round of AKS's admissions enforcer. Returns whether it had anything to change."""
    changed = False
    for configuration in api.list("MutatingWebhookConfiguration"):
        metadata, webhooks = configuration["metadata"], configuration["webhooks"]
        if metadata.get("annotations", {}).get("admissions.enforcer/disabled") == "true":
            continue
        for webhook in webhooks:
            present = webhook["namespaceSelector"].setdefault("matchExpressions", [])
            missing = [each for each in AKS_EXCLUSIONS if each not in present]
            present += missing
            changed = changed or bool(missing)
        api.request(
            "PATCH",
            WEBHOOKS.path(name=metadata["name"]),
            {"webhooks": webhooks},
            params={"fieldManager": "admissionsenforcer"},
            content_type=MERGE_PATCH,
        )
    return changed


def refuse_flow_schemas(api, expression):
    """As GKE's flowcontrol-guardrails do, of those for which the CEL expression is true."""
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}
    not_built_in = {"name": "by-a-user", "expression": "request.userInfo.username == 'admin'"}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resources": ["flowschemas"]}]},
        "matchConditions": [not_built_in],
        "validations": [{"expression": f"!({expression})", "message": "flowcontrol-guardrails"}],
    }
    binding = {"policyName": "guardrails", "validationActions": ["Deny"]}
    api.create(
        manifest("ValidatingAdmissionPolicy", "guardrails", spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", "guardrails", spec=binding),
    )

    def is_in_force():
        spec = {"priorityLevelConfiguration": {"name": "exempt"}}
        schemas = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas"
        try:
            probe = {"metadata": {"name": "probe"}, "spec": spec}
            api.request("POST", schemas, probe, params={"dryRun": "All"})
        except ApiError as error:
            return "flowcontrol-guardrails" in str(error)
        return False

    eventually(is_in_force)


@contextmanager
def renaming_as_gke(plane):
    """A webhook that comes before ours, and renames the default scheduler in every new pod."""
    api = plane.api

    async def rename(incoming):
        review = await incoming.json()
        patch = json.dumps([{"op": "add", "path": "/spec/schedulerName", "value": GKE}])
        response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = b64encode(patch.encode()).decode()
        return web.json_response(review | {"response": response})

    async def start():
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.certificate, plane.certificate.with_suffix(".key"))
        runner = web.ServerRunner(web.Server(rename), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls).start()
        return runner

    runner = api.run(start())
    new_pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    is_default = f"object.spec.schedulerName == '{DEFAULT}'"
    webhook = {
        "name": "profile.example.com",
        "clientConfig": {
            "url": f"https://{LOOPBACK}:{runner.addresses[0][1]}",
            "caBundle": b64encode(plane.certificate.read_bytes()).decode(),
        },
        "rules": [new_pods | {"operations": ["CREATE"]}],
        "matchConditions": [{"name": "is-default", "expression": is_default}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    name = "mutate-scheduler-profile.example.com"
    api.create(manifest("MutatingWebhookConfiguration", name, webhooks=[webhook]))
    try:
        eventually(lambda: scheduler_given(api, ordinary("default")) == GKE)
        yield
    finally:
        api.delete("MutatingWebhookConfiguration", name)
        api.run(runner.cleanup())


def new_replica(api):
    """A pod to be, whose template shows that it has chosen no scheduler."""
    [owner] = api.create(
        replica_set("owner", namespace="shop", schedulingGates=GATES, schedulerName=DEFAULT)
    )
    return ordinary(owner=owner)


def serve_kind(api, api_version, kind, plural):
    """A custom resource with no schema, by which a chart can know the platform."""
    group, version = api_version.split("/")
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [served | {"schema": {"openAPIV3Schema": anything}}],
    }
    definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    api.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    eventually(lambda: f"/apis/{api_version}" in api.request("GET", "/")["paths"])


def serve_eks_api(api):
    serve_kind(api, "vpcresources.k8s.aws/v1beta1", "SecurityGroupPolicy", "securitygrouppolicies")
