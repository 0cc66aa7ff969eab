"""Verdicts on a live cluster, beside what its own controllers make of an outage."""

from tests import objects as o
from tests.cli.commands import answer, invoke
from tests.cluster.observe import eventually


def test_a_real_stateful_set_in_an_outage_has_two_of_three(plane, api, kubelet, scheduler):
    def budget_has(healthy):
        [status] = (each["status"] for each in api.list("PodDisruptionBudget"))
        return (status["currentHealthy"], status["desiredHealthy"]) == (healthy, 2)

    api.create(
        o.zones({"a": 1, "b": 1, "c": 1}),
        o.stateful_set("db", 3, annotations={"spread-scheduler/quorum": "majority"}),
        o.disruption_budget("db", {"app": "db"}, maxUnavailable=1),
    )
    scheduler()
    eventually(lambda: budget_has(3))
    live = ("--kubeconfig", plane.kubeconfig)
    assert invoke("survive", "--fail-on", "room", *live).exit_code == 0

    [lost] = (pod for pod in api.list("Pod") if pod["spec"]["nodeName"] == "c1")
    kubelet.hold()
    api.patch("Node", "c1", {"spec": {"taints": [o.taint("node.kubernetes.io/unreachable")]}})
    api.request("DELETE", f"/api/v1/namespaces/default/pods/{lost['metadata']['name']}")
    eventually(lambda: budget_has(2))

    [item] = answer("survive", *live)["items"]
    assert (item["ready"], item["wanted"], item["now"]["verdict"]) == (2, 3, "survives")
    assert [each["verdict"] for each in item["outages"]] == ["quorum lost"] * 2 + ["survives"]
    assert item["brokenBudgets"] == [{"name": "default/db", "pods": 1, "domain": "a"}]
    [row] = answer("report", *live)["items"]
    assert (row["ready"], row["wanted"]) == (2, 3)
    assert "1 of 1 workload is at risk" in invoke("report", "-o", "html", *live).stdout
