"""Pods that a rule or an annotation ties together are judged together, whoever owns them."""

import pytest

from tests import objects as o
from tests.cli.commands import answer, invoke, text
from tests.cli.test_verdicts import C_IS_DOWN, NODES

GROUP_BY, QUORUM = "spread-scheduler/group-by", "spread-scheduler/quorum"


def custom(kind, name):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name}}


def verdicts(*cluster):
    return {
        f"{item['kind']}/{item['name']}": [outage["verdict"] for outage in item["outages"]]
        for item in answer("survive", on=cluster)["items"]
    }


def one_pod_deployments(nodes, **spec):
    return [
        o.pod(
            f"db-{n}-1-x",
            {"app": "db", "member": str(n), "pod-template-hash": "1"},
            owner=o.replica_set(f"db-{n}-1"),
            on=node,
            **spec,
        )
        for n, node in enumerate(nodes.split())
    ]


TIES = {
    "hard constraint": {"topologySpreadConstraints": [o.spread({"app": "db"})]},
    "soft constraint": {
        "topologySpreadConstraints": [o.spread({"app": "db"}, when="ScheduleAnyway")]
    },
    "anti-affinity": {"affinity": o.anti_affinity(preferred=[(1, o.term({"app": "db"}, o.ZONE))])},
    "annotation": {"annotations": {GROUP_BY: "app"}},
}


@pytest.mark.parametrize("tie", TIES.values(), ids=TIES)
def test_three_deployments_of_one_pod_are_one_workload(tie):
    crowded, even = ([NODES, one_pod_deployments(on, **tie)] for on in ("a1 a1 a1", "a1 b1 c1"))
    assert invoke("report", "--max-skew", 1, on=crowded).exit_code == 1
    assert invoke("report", "deploy/db-1", "--max-skew", 1, on=crowded).exit_code == 1
    assert invoke("report", "--max-skew", 0, on=even).exit_code == 0
    assert verdicts(*crowded) == {"Group/app=db": ["down", "survives", "survives"]}
    assert invoke("survive", "--fail-on", "budget", on=even).exit_code == 0

    [row] = answer("report", on=crowded)["items"]
    assert (row["owners"], row["wanted"]) == ([f"Deployment/db-{n}" for n in range(3)], 3)
    assert row["command"].startswith("kubectl delete pod -n default db-")


def test_untied_they_are_three():
    assert len(verdicts(NODES, one_pod_deployments("a1 b1 c1"))) == 3


def test_a_rule_does_not_hide_that_one_of_its_owners_is_lost():
    cluster = [NODES, one_pod_deployments("a1 b1 c1", **TIES["anti-affinity"])]
    assert "None is left of deploy/db-0." in text("survive", on=cluster)


def test_a_group_wants_what_all_its_owners_do():
    pods = one_pod_deployments("a1 b1 c1", **TIES["annotation"])
    assert " 3/4 " in text("report", on=[NODES, pods, o.deployment("db-0", 2)])


def test_bare_pods_can_be_a_group_and_are_not_replaced():
    pods = [o.pod(f"p-{on}", {"app": "db"}, on=on, **TIES["annotation"]) for on in ("a1", "b1")]
    [item] = answer("survive", on=[NODES, pods])["items"]
    assert (item["verdict"], item["notReplaced"]["pods"]) == ("survives", 1)
    assert " 2/2 " in text("report", on=[NODES, pods])


def test_the_shards_of_one_owner_are_judged_apart():
    pods = [
        o.pod(
            f"db-{n}",
            {"shard": shard},
            owner=o.stateful_set("db"),
            on=node,
            annotations={GROUP_BY: "shard"},
        )
        for n, (shard, node) in enumerate([("x", "a1"), ("x", "a1"), ("y", "b1"), ("y", "c1")])
    ]
    cluster = [NODES, o.stateful_set("db", 4), pods]
    assert verdicts(*cluster) == {
        "Group/shard=x": ["down", "survives", "survives"],
        "Group/shard=y": ["survives"] * 3,
    }
    assert [row["wanted"] for row in answer("report", "sts/db", on=cluster)["items"]] == [2, 2]


def test_a_label_that_the_pods_lack_is_pointed_out():
    cluster = [NODES, one_pod_deployments("a1", annotations={GROUP_BY: "ap"})]
    assert "names the label ap, which" in invoke("survive", on=cluster).stderr


def with_volume(name, labels, owner, node, **rest):
    return [
        o.pod(name, labels, owner=owner, on=node, volumes=o.mounts(name), **rest),
        o.claim(name, volumeName=name),
        o.volume(name, zone=node[0]),
    ]


def strimzi(role, nodes, **annotations):
    """A node pool for each zone, each with a StrimziPodSet that is held to that zone."""
    labels = {
        "strimzi.io/cluster": "kafka",
        "strimzi.io/controller-role": str(role == "controller").lower(),
    }
    return [
        with_volume(
            f"kafka-{role}-{n}",
            labels | {"strimzi.io/pool-name": f"{role}-{node[0]}"},
            custom("StrimziPodSet", f"kafka-{role}-{node[0]}"),
            node,
            annotations={GROUP_BY: ",".join(labels)} | annotations,
            nodeSelector={o.ZONE: node[0]},
        )
        for n, node in enumerate(nodes.split())
    ]


def test_strimzis_controllers_are_one_quorum_over_their_pools():
    controllers = "Group/strimzi.io/cluster=kafka,strimzi.io/controller-role=true"
    brokers, majority = strimzi("broker", "a1 b1 c1"), {QUORUM: "majority"}
    sound = [NODES, brokers, strimzi("controller", "a1 b1 c1", **majority)]
    assert list(verdicts(*sound).values()) == [["survives"] * 3] * 2
    assert invoke("report", "--max-skew", 0, on=sound).exit_code == 0

    two_pools = [NODES, brokers, strimzi("controller", "a1 a1 b1", **majority)]
    assert verdicts(*two_pools)[controllers] == ["quorum lost", "survives", "survives"]
    assert "A majority needs a third." in text("survive", on=two_pools)


def cloud_native_pg(nodes, **rest):
    """The Cluster owns its instances, which avoid each other's hosts."""
    labels = {"cnpg.io/cluster": "pg", "cnpg.io/podRole": "instance"}
    term = {"labelSelector": o.match(None, *(o.expression(k, "In", v) for k, v in labels.items()))}
    apart = o.anti_affinity(preferred=[(100, term | {"topologyKey": o.HOST})])
    return [
        with_volume(f"pg-{n}", labels, custom("Cluster", "pg"), node, affinity=apart, **rest)
        for n, node in enumerate(nodes.split(), 1)
    ]


def test_cloud_native_pgs_instances_wait_with_their_volumes():
    [item] = answer("survive", on=[NODES, cloud_native_pg("a1 b1 c1")])["items"]
    assert (item["kind"], item["verdict"]) == ("Cluster", "survives")
    assert (item["noRoom"]["pods"], item["notReplaced"]["pods"]) == (0, 1)

    pods = cloud_native_pg("a1 b1 c1", annotations={QUORUM: "2"})
    pods[2][0]["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    assert " 2/3 " in text("report", on=[C_IS_DOWN, pods])
    assert verdicts(C_IS_DOWN, pods)["Cluster/pg"][:2] == ["quorum lost"] * 2


def test_a_job_that_inherits_the_annotation_is_no_replica():
    inherited = {"annotations": {GROUP_BY: "cnpg.io/cluster"}}
    join = o.pod("join-x", {"cnpg.io/cluster": "pg"}, owner=o.job("join"), on="b1", **inherited)
    assert verdicts(NODES, cloud_native_pg("a1", **inherited), join)["Cluster/pg"][0] == "down"


def eck(node_set, nodes, **rest):
    """A StatefulSet for each node set. All of a cluster's pods avoid each other's hosts."""
    cluster = {"elasticsearch.k8s.elastic.co/cluster-name": "logs"}
    apart = o.anti_affinity(preferred=[(100, o.term(cluster))])
    owner = o.stateful_set(f"logs-es-{node_set}")
    return [
        with_volume(f"logs-es-{node_set}-{n}", cluster, owner, node, affinity=apart, **rest)
        for n, node in enumerate(nodes.split())
    ]


def test_ecks_quorum_is_among_its_masters():
    masters = eck("master", "a1 a1 b1", annotations={QUORUM: "majority"})
    [item] = answer("survive", on=[NODES, masters, eck("data", "b1 c1 c1")])["items"]
    assert (item["wanted"], item["quorum"]) == (6, {"needed": 2, "members": 3})
    assert (item["verdict"], item["domain"]) == ("quorum lost", "a")
    assert "Its quorum needs 2 members of 3, and has 1." in item["outages"][0]["cost"]
