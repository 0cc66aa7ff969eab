"""The commands treat a pod of a labelled namespace as admission would."""

import pytest

from tests import objects as o
from tests.cli.commands import answer, replicas, text

BROKER, ZOOKEEPER = {"app": "broker"}, {"app": "zookeeper"}
APART = o.anti_affinity(o.term(BROKER), o.term(ZOOKEEPER))
CLUSTER = [
    o.namespace("default", {"spread-scheduler/scheduler-name": "spread-scheduler"}),
    o.node("a1"),
    o.pod("zookeeper", ZOOKEEPER, on="a1"),
]

GKE = "gke.io/optimize-utilization-scheduler"


@pytest.mark.parametrize(
    ("scheduler_name", "annotations", "node"),
    [
        ("default-scheduler", {}, None),
        ("default-scheduler", {"spread-scheduler/anti-affinity-terms": "all"}, "a1"),
        ("spread-scheduler", {}, "a1"),
    ],
)
def test_all_terms_is_for_a_pod_that_asks_for_it(scheduler_name, annotations, node):
    brokers = o.deployment("broker", 0, affinity=APART, schedulerName=scheduler_name)
    brokers["spec"]["template"]["metadata"]["annotations"] = annotations
    cluster = [*CLUSTER, brokers]

    [explained] = answer("explain", "deploy/broker", on=cluster)["items"]
    assert explained["chosen"] == node
    assert "Its scheduler is" not in text("explain", "deploy/broker", on=cluster)
    simulated = text("simulate", "--scale", "deploy/broker=1", on=cluster)
    assert ("didn't match pod anti-affinity" in " ".join(simulated.split())) == (node is None)


def test_a_pod_that_exists_keeps_its_scheduler():
    cluster = [*CLUSTER, o.pod("broker", BROKER, affinity=APART, schedulerName="default-scheduler")]
    assert answer("explain", on=cluster)["items"][0]["chosen"] is None
    assert "Its scheduler is default-scheduler" in text("explain", on=cluster)


@pytest.mark.parametrize(("written", "is_taken"), [("default-scheduler", True), (GKE, False)])
def test_gkes_scheduler_is_the_default_unless_the_template_names_it(written, is_taken):
    web = o.deployment("web", 1, schedulerName=written), replicas("web", "a1", schedulerName=GKE)
    notes = answer("simulate", "--scale", "deploy/web=2", on=[*CLUSTER, *web])["notes"]
    assert any(f"Pods of {GKE}" in note for note in notes) != is_taken
