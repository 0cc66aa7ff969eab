"""Placeholders under the chart's rights: made, confined, and never left behind."""

import json

import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.model.hints import HARD, PLACEHOLDER_FOR
from spread_scheduler.sandbox.api import Api
from tests import objects as o
from tests.chart.rendering import render, rights
from tests.cluster.install.release import Release
from tests.cluster.install.test_rebalancing import uninstall_with_its_hook
from tests.cluster.observe import bound, eventually, refused
from tests.scheduling.rebalancing.test_without_room import hinted

AS_HARD = {"autoscaling": {"constraint": "hard", "waitSeconds": 0}}


def test_only_hard_lets_the_scheduler_create_pods():
    assert rights(render(config=AS_HARD)) - rights(render()) == {("", "pods", "create")}


@pytest.mark.long
def test_a_placeholder_lasts_as_long_as_it_is_needed(plane, api, kubelet, start, audit, tmp_path):
    # With these, a guard refuses the scheduler other deletions.
    config = AS_HARD | {"preemption": False, "rebalance": {"enabled": True}}
    release = Release(plane).install(config=config, admissionWebhook={"enabled": False})
    ours = release.namespace
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    api.patch("Namespace", ours, {"metadata": {"labels": restricted}})
    leader, standby = start(release)

    def served():
        found = api.list("Pod", ours, labels=PLACEHOLDER_FOR)
        return sorted(each["metadata"]["annotations"][PLACEHOLDER_FOR] for each in found)

    def wanting(name, cpu):
        apart = o.anti_affinity(o.term({"app": "web"}))
        needs = {"nodeSelector": {o.ZONE: "a"}, "tolerations": [o.toleration("gpu")]}
        return o.pod(name, {"app": "web"}, cpu=cpu, affinity=apart, **needs, **hinted(HARD))

    api.create(wanting("small", "2"), wanting("gone", "64"), wanting("large", "64"))
    eventually(lambda: served() == ["default/gone", "default/large", "default/small"])
    for each in api.list("Pod", ours, labels=PLACEHOLDER_FOR):
        assert refused(api, each["metadata"]["name"], ours)["reason"] == "Unschedulable"
    api.create(o.node("a1", "a"))
    bound(api, "small")
    eventually(lambda: served() == ["default/gone", "default/large"])
    assert audit.refused() == set()

    leader.kill()
    api.delete("Pod", "gone")
    standby.wait_for("leading")
    eventually(lambda: served() == ["default/large"])

    token = plane.service_account_token("spread-scheduler", ours)
    kubeconfig = json.loads(plane.kubeconfig.read_text())
    kubeconfig["users"][0]["user"]["token"] = token
    (file := tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    spec = api.list("Pod", ours, labels=PLACEHOLDER_FOR)[0]["spec"]
    spec["containers"][0]["image"] = "example.com/app:1"
    with Api(file) as scheduler, pytest.raises(ApiError, match="only placeholders"):
        scheduler.create(o.pod("runs", namespace=ours) | {"spec": spec})

    standby.kill()
    uninstall_with_its_hook(release)
    eventually(lambda: not served())
