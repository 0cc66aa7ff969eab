"""Situations that random clusters reach too seldom, in which we once differed."""

import pytest

from tests.cluster.differential.comparison import (
    disagreements,
    filter_difference,
    preemption_difference,
    require_none,
)
from tests.cluster.differential.oracle import record_refusals
from tests.cluster.differential.scenarios import nominated, waiting
from tests.objects import (
    ZONE,
    anti_affinity,
    claim,
    disruption_budget,
    expression,
    manifest,
    match,
    mounts,
    node,
    pod,
    term,
    volume,
    zones,
)

WEB = {"app": "web"}
EBS = "ebs.csi.aws.com"
SCRATCH = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim("")["spec"]}}}


def bound_claim(name, volume_name, owner=None):
    built = claim(name, volumeName=volume_name)
    built["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    if owner:
        reference = {"apiVersion": "v1", "kind": "Pod", "name": owner, "controller": True}
        built["metadata"]["ownerReferences"] = [reference]
    return built


def room_for_one_disk(node_name):
    driver = {"name": EBS, "nodeID": node_name, "allocatable": {"count": 1}}
    return manifest("CSINode", node_name, spec={"drivers": [driver]})


def disk(name):
    return {"name": name, "awsElasticBlockStore": {"volumeID": f"vol-{name}"}}


def a_node_is_judged_with_its_own_nominated_pods_only(_):
    return [
        *zones({"a": 2}),
        nominated("web", "a1", WEB),
        nominated("other", "a2"),
        waiting("new", affinity=anti_affinity(term(WEB, ZONE))),
    ]


def the_fields_in_a_volumes_affinity_are_ignored(_):
    only_a1 = {"nodeSelectorTerms": [{"matchFields": [expression("metadata.name", "In", "a1")]}]}
    return [
        *zones({"a": 2}),
        volume("disk", nodeAffinity={"required": only_a1}),
        bound_claim("data", "disk"),
        waiting("new", volumes=mounts("data")),
    ]


def the_zone_label_of_an_ephemeral_volume_is_ignored(_):
    return [
        *zones({"a": 1, "b": 1}),
        volume("disk", labels={ZONE: "a"}),
        bound_claim("new-scratch", "disk", owner="new"),
        waiting("new", volumes=[SCRATCH]),
    ]


def a_missing_ephemeral_volume_is_reported_by_node(_):
    return [
        node("a1"),
        bound_claim("new-scratch", "gone", owner="new"),
        waiting("new", volumes=[SCRATCH]),
    ]


def the_first_of_two_bad_claims_is_reported(_):
    return [
        node("a1"),
        bound_claim("data", "gone") | {"status": {"phase": "Lost"}},
        waiting("new", volumes=[SCRATCH, *mounts("data")]),
    ]


def a_leftover_attachment_of_an_in_tree_volume_does_not_count(_):
    left = {"attacher": EBS, "nodeName": "a1", "source": {"persistentVolumeName": "old"}}
    return [
        node("a1"),
        room_for_one_disk("a1"),
        volume("old", csi=None, awsElasticBlockStore={"volumeID": "vol-old"}),
        manifest("VolumeAttachment", "old", spec=left),
        waiting("new", volumes=[disk("x")]),
    ]


def a_volume_that_leaves_with_a_victim_needs_room_to_come_back(_):
    return [
        node("a1"),
        room_for_one_disk("a1"),
        pod("holder", on="a1", priority=1, volumes=[disk("x")]),
        pod("other", on="a1", priority=2, volumes=[disk("y")]),
        waiting("new", priority=100, volumes=[disk("x")]),
    ]


def a_reason_with_nominated_pods_comes_before_one_without(_):
    return [
        node("a1", "a"),
        room_for_one_disk("a1"),
        volume("disk", zone="b", driver=EBS),
        bound_claim("data", "disk"),
        pod("other", on="a1", volumes=[disk("y")]),
        nominated("sharer", "a1", volumes=mounts("data")),
        waiting("new", volumes=mounts("data")),
    ]


def no_budget_protects_a_pod_without_labels(_):
    not_web = match(None, expression("app", "NotIn", "web"))
    return [
        *zones({"a": 2}, cpu="1"),
        disruption_budget("others", None, selector=not_web, minAvailable=1),
        pod("bare", on="a1", cpu="1", priority=1),
        pod("web", WEB, on="a2", cpu="1", priority=2),
        waiting("new", cpu="1", priority=100),
    ]


@pytest.mark.parametrize(
    "scenario",
    [
        a_node_is_judged_with_its_own_nominated_pods_only,
        the_fields_in_a_volumes_affinity_are_ignored,
        the_zone_label_of_an_ephemeral_volume_is_ignored,
        a_missing_ephemeral_volume_is_reported_by_node,
        the_first_of_two_bad_claims_is_reported,
        a_leftover_attachment_of_an_in_tree_volume_does_not_count,
        a_volume_that_leaves_with_a_victim_needs_room_to_come_back,
        a_reason_with_nominated_pods_comes_before_one_without,
        no_budget_protects_a_pod_without_labels,
    ],
)
def test_as_in_kube_scheduler(still_plane, scenario):
    recordings = [record_refusals(still_plane, scenario, 0)]
    assert recordings[0].answers
    require_none(disagreements(recordings, filter_difference))
    require_none(disagreements(recordings, preemption_difference))
