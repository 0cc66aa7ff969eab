"""What `kubectl get -A -o yaml` showed of a cluster on which each release ran.

In format 2 a move is under way: a pod is detached, and its replacement is on c1 and not Ready.
"""

import json

import pytest
import yaml

from spread_scheduler.model.detachment import reattaching_patch
from tests.cli.commands import answer, invoke, zones
from tests.manifests.reading import load
from tests.released.recording import FORMATS

each_format = pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
# By annotation, the pod's field that holds it as it was written.
FIELDS = {
    "spread-scheduler/anti-affinity-terms": "anti_affinity_terms",
    "spread-scheduler/spread-selectors": "spread_selectors",
    "spread-scheduler/spread-over": "spread_over",
    "spread-scheduler/rebalance": "rebalance",
    "spread-scheduler/avoided-nodes": "avoided_nodes",
    "spread-scheduler/zone-rank": "rank",
    "controller.kubernetes.io/pod-deletion-cost": "deletion_cost",
}


def opened(stored):
    text = (stored / "snapshot.yaml").read_text()
    return load(text), yaml.safe_load(text)["items"]


@each_format
def test_every_object_is_read(stored):
    snapshot, items = opened(stored)
    cluster = snapshot.cluster
    read = {
        "Node": cluster.nodes.by_name,
        "Namespace": cluster.namespaces,
        "Pod": [pod.name for pod in snapshot.pods()],
        "PodDisruptionBudget": cluster.budget_status,
        "PersistentVolumeClaim": cluster.storage.claims,
        "PersistentVolume": cluster.storage.volumes,
        "StorageClass": cluster.storage.classes,
    }
    for kind in ("Deployment", "ReplicaSet", "StatefulSet"):
        read[kind] = [name for its_kind, _, name in cluster.workloads if its_kind == kind]
    alive = [item for item in items if item.get("status", {}).get("phase") != "Failed"]
    for kind, keys in read.items():
        names = {item["metadata"]["name"] for item in alive if item["kind"] == kind}
        assert {key.rpartition("/")[2] for key in keys} == names != set()


@each_format
def test_every_annotation_of_a_running_pod_is_read(stored):
    snapshot, items = opened(stored)
    annotations = {i["metadata"]["uid"]: i["metadata"].get("annotations") for i in items}
    for pod in snapshot.pods():
        given = annotations[pod.uid]
        mark = given.pop("spread-scheduler/detached-from", None)
        assert {key: str(getattr(pod, FIELDS[key])) for key in given} == given
        assert bool(pod.detached) == bool(mark)
        if mark:
            undone = reattaching_patch(pod.detached)["metadata"]
            assert undone["labels"] == {"pod-template-hash": "7fb45c7c66"}
            assert undone["ownerReferences"][1]["uid"] == json.loads(mark)["uid"]


@pytest.mark.parametrize(
    ("stored", "web"),
    [(FORMATS[0], {"a": 3, "b": 3}), (FORMATS[1], {"a": 3, "b": 2, "c": 1})],
    ids=["format1", "format2"],
)
def test_every_command_answers(stored, web):
    file = ("-f", stored / "snapshot.yaml")
    assert zones(answer("report", *file, "deploy/web")["items"][0]) == web
    assert answer("explain", *file, "db-0")["items"][0]["chosen"] == "a1"  # with its volume
    assert answer("survive", *file, "sts/db")["items"][0]["name"] == "db"
    assert "Passed over" not in invoke("simulate", *file).stderr


def test_the_stored_ranks_decide_a_scale_down():
    outcome = answer("simulate", "-f", FORMATS[0] / "snapshot.yaml", "--scale", "deploy/web=4")
    assert sorted(each["pod"][-5:] for each in outcome["removed"]) == ["drs9b", "ldrgc"]
