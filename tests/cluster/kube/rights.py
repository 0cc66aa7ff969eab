"""Gives the user `tester` rights."""

from spread_scheduler.sandbox.manifests import manifest
from tests.cluster.observe import eventually

RBAC = "rbac.authorization.k8s.io"


def grant(api, verbs, resource, group=""):
    rule = {"apiGroups": [group], "resources": [resource], "verbs": verbs}
    api.create(
        manifest("ClusterRole", "tester", rules=[rule]),
        manifest(
            "ClusterRoleBinding",
            "tester",
            roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "tester"},
            subjects=[{"apiGroup": RBAC, "kind": "User", "name": "tester"}],
        ),
    )
    plural, _, subresource = resource.partition("/")
    asked = {"verb": verbs[0], "group": group, "resource": plural, "subresource": subresource}
    review = {"spec": {"user": "tester", "resourceAttributes": asked}}
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    eventually(lambda: api.request("POST", reviews, review)["status"]["allowed"])
