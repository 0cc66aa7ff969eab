"""On a live cluster the answers are about the scheduler that runs there."""

import json
from datetime import UTC, datetime, timedelta

from tests import objects as o
from tests.chart.rendering import render
from tests.cli.commands import answer, invoke
from tests.cluster.observe import eventually, eventually_passes

WEB = {"app": "web"}


def explained(kubeconfig, *arguments):
    return answer("explain", "--kubeconfig", kubeconfig, *arguments)


def allow(api, name, rules):
    role, user = {"kind": "ClusterRole", "name": name}, {"kind": "User", "name": "tester"}
    api.create(
        o.manifest("ClusterRole", name, rules=rules),
        o.manifest("ClusterRoleBinding", name, roleRef=role, subjects=[user]),
    )


def test_the_charts_settings_are_used_where_they_may_be_read(plane, api, tmp_path):
    apart = o.anti_affinity(o.term(WEB), o.term(WEB, o.ZONE))
    api.create(o.zones({"a": 2}), o.pod("old", WEB, on="a1"), o.pod("new", WEB, affinity=apart))
    before = explained(plane.kubeconfig)
    assert before["items"][0]["chosen"] == "a2"
    assert before["settings"]["from"] == "the defaults, since the chart is not installed"

    chart = {
        obj["kind"]: obj for obj in render("-n", "spread", config={"antiAffinityTerms": "any"})
    }
    config_map, template = chart["ConfigMap"], chart["Deployment"]["spec"]["template"]
    namespace, name = config_map["metadata"]["namespace"], config_map["metadata"]["name"]
    volumes = template["spec"]["volumes"]
    replica = o.pod("s", template["metadata"]["labels"], namespace=namespace, volumes=volumes)
    api.create(o.namespace(namespace), config_map, replica)
    after = explained(plane.kubeconfig)
    assert after["items"][0]["chosen"] is None
    assert after["settings"]["from"].endswith(f"the ConfigMap {namespace}/{name}")
    assert after["settings"]["values"]["antiAffinityTerms"] == "any"
    shown = invoke("simulate", "--kubeconfig", plane.kubeconfig)
    assert f"Settings: {after['settings']['from']}." in shown.stderr

    (tmp_path / "other.yaml").write_text("antiAffinityTerms: all")
    overridden = explained(plane.kubeconfig, "--config", tmp_path / "other.yaml")
    assert overridden["items"][0]["chosen"] == "a2"

    core = ["nodes", "pods", "namespaces", "services", "replicationcontrollers"]
    core += ["persistentvolumes", "persistentvolumeclaims"]
    others = ["apps", "policy", "storage.k8s.io", "resource.k8s.io", "scheduling.k8s.io"]
    listing = [{"apiGroups": [""], "resources": core}, {"apiGroups": others, "resources": ["*"]}]
    allow(api, "listing", [rule | {"verbs": ["list"]} for rule in listing])
    tester = plane.user_kubeconfig("tester")

    def says_what_it_could_not_read():
        result = invoke("explain", "--kubeconfig", tester, "-o", "json")
        assert "could not tell whether spread-scheduler has a leader" in result.stderr
        assert "could not be read" in json.loads(result.stdout)["settings"]["from"]

    eventually_passes(says_what_it_could_not_read)
    one = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [name]}
    allow(api, "settings", [one | {"verbs": ["get"]}])
    eventually(lambda: explained(tester)["settings"] == after["settings"])


def test_a_waiting_pod_is_told_that_its_scheduler_has_no_leader(plane, api, scheduler):
    def no_leader(pod="big"):
        return explained(plane.kubeconfig, pod)["items"][0]["noLeader"]

    api.create(o.node("n"), o.pod("big", cpu="99"), o.pod("bound", on="n"))
    assert "no Lease has that name" in no_leader()
    assert no_leader("bound") is None

    leader = scheduler(leader_elect=True)
    assert no_leader() is None

    leader.stop()
    assert "has had no leader since 20" in no_leader()

    then = datetime.now(UTC) - timedelta(hours=1)
    crashed = {"holderIdentity": "gone", "leaseDurationSeconds": 15}
    crashed["renewTime"] = f"{then:%Y-%m-%dT%H:%M:%S.%fZ}"
    api.patch("Lease", "spread-scheduler", {"spec": crashed})
    shown = invoke("explain", "--kubeconfig", plane.kubeconfig).stdout
    assert f"since {then:%Y-%m-%dT%H:%M:%SZ}" in shown
