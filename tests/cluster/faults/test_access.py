"""The scheduler's token or rights change in the middle of a burst."""

import pytest

from tests.cluster.faults.burst import BINDS, POD_READS, assert_all_is_well
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.kube.rights import RBAC
from tests.cluster.observe import eventually
from tests.objects import manifest


def rule(verbs, groups, *resources):
    return {"verbs": verbs.split(), "apiGroups": groups, "resources": list(resources)}


CORE = ["nodes", "namespaces", "services", "replicationcontrollers", "persistentvolumes"]
RIGHTS = {
    "bind": rule("create", [""], "pods/binding"),
    "see pods": rule("list watch", [""], "pods"),
    "see the core": rule("list watch", [""], *CORE, "persistentvolumeclaims"),
    "see the rest": rule("list watch", ["apps", "policy", "storage.k8s.io"], "*"),
    "report": rule("create patch", ["", "events.k8s.io"], "events", "pods/status"),
    "lead": rule("create get update", ["coordination.k8s.io"], "leases"),
}


@pytest.fixture
def token_file(plane, api, tmp_path):
    api.create(
        manifest("ServiceAccount", "old"),
        manifest("ServiceAccount", "new"),
        manifest("ClusterRole", "scheduler", rules=list(RIGHTS.values())),
        manifest(
            "ClusterRoleBinding",
            "scheduler",
            roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "scheduler"},
            subjects=[{"apiGroup": RBAC, "kind": "Group", "name": "system:serviceaccounts"}],
        ),
    )
    (tmp_path / "token").write_text(plane.service_account_token("old"))
    return tmp_path / "token"


@pytest.fixture
def leader(plane, burst, proxy, scheduler, token_file):
    direct = kubeconfig(plane, token_file.parent, {"tokenFile": str(token_file)})
    return scheduler(leader_elect=True, kubeconfig=proxy.kubeconfig(like=direct))


def test_the_token_is_revoked_and_then_replaced(plane, api, proxy, burst, leader, token_file):
    burst.run_to_the_middle()

    api.delete("ServiceAccount", "old")
    # The API server remembers a good token for ten seconds.
    eventually(lambda: any(request.status == 401 for request in proxy.requests))
    burst.go_on()
    eventually(lambda: any(request.status == 401 for request in proxy.seen(BINDS)))
    token_file.write_text(plane.service_account_token("new"))

    assert_all_is_well(api)
    assert leader.returncode is None


@pytest.mark.parametrize(
    ("taken", "probe", "named"),
    [
        ("bind", {"verb": "create", "subresource": "binding"}, 'create resource "pods/binding"'),
        ("see pods", {"verb": "list"}, 'list resource "pods"'),
    ],
)
def test_a_right_is_taken_away_and_given_back(api, proxy, burst, leader, taken, probe, named):
    def allowed():
        asked = {"resource": "pods"} | probe
        review = {"spec": {"groups": ["system:serviceaccounts"], "resourceAttributes": asked}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return api.request("POST", reviews, review)["status"]["allowed"]

    burst.run_to_the_middle()

    fewer = [right for name, right in RIGHTS.items() if name != taken]
    api.patch("ClusterRole", "scheduler", {"rules": fewer})
    eventually(lambda: not allowed())
    proxy.cut_watches(POD_READS)  # an open watch keeps the rights that it began with
    leader.wait_for("watch broken", resource="pods")
    burst.go_on()
    leader.wait_for("missing right", right=f'{named} in API group ""')
    assert api.list("Pod", fields="spec.nodeName=")
    api.patch("ClusterRole", "scheduler", {"rules": list(RIGHTS.values())})

    assert_all_is_well(api)
