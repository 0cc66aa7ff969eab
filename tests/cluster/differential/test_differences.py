"""Where we knowingly part from kube-scheduler. Each test shows both sides."""

from spread_scheduler.priorities.allocation import least_allocated
from spread_scheduler.scheduling.algorithm import Failure
from spread_scheduler.scheduling.preemption import preempt_now
from tests.cluster.differential.comparison import replay, score_pairs
from tests.cluster.differential.oracle import record_rankings, record_refusals
from tests.cluster.differential.scenarios import nominated, waiting
from tests.objects import (
    ZONE,
    anti_affinity,
    claim,
    mounts,
    node,
    pod,
    spread,
    storage_class,
    term,
    volume,
    zones,
)

WEB = {"app": "web"}


def both_sides(plane, *manifests):
    """For the pod named `new`: their answer, our decision, and whom we would preempt."""

    def scenario(_):
        return manifests

    for answer, new, algorithm in replay(record_refusals(plane, scenario, 0)):
        if new.name == "new":
            ours = algorithm.decide(new)
            return answer, ours, isinstance(ours, Failure) and preempt_now(new, ours, algorithm)
    raise AssertionError("there is no pod named new")


def test_we_keep_a_pod_off_the_node_of_a_nominated_pod_that_repels_it(still_plane):
    theirs, ours, _ = both_sides(
        still_plane,
        node("a1"),
        nominated("preemptor", "a1", affinity=anti_affinity(term(WEB))),
        waiting("new", WEB),
    )
    assert theirs.fits == {"a1"}
    assert "1 node(s) didn't satisfy existing pods anti-affinity rules" in ours.message


def test_we_keep_a_pod_off_the_node_of_a_nominated_pod_that_needs_its_claim_alone(still_plane):
    theirs, ours, _ = both_sides(
        still_plane,
        node("a1"),
        storage_class("csi"),
        claim("data", "csi", mode="ReadWriteOncePod"),
        nominated("preemptor", "a1", volumes=mounts("data")),
        waiting("new", volumes=mounts("data")),
    )
    assert theirs.fits == {"a1"}
    assert "ReadWriteOncePod" in ours.message


def test_we_seek_one_volume_for_a_claim_that_a_pod_lists_twice(still_plane):
    [once] = mounts("data")
    theirs, ours, _ = both_sides(
        still_plane,
        node("a1"),
        storage_class("local", "kubernetes.io/no-provisioner"),
        volume("disk", "local") | {"status": {"phase": "Available"}},
        claim("data", "local"),
        waiting("new", volumes=[once, once | {"name": "again"}]),
    )
    assert "didn't find available persistent volumes" in theirs.message
    assert [choice.volume.name for choice in ours.volumes] == ["disk"]


def test_we_count_no_nominated_pod_for_an_empty_selector(still_plane):
    theirs, ours, _ = both_sides(
        still_plane,
        *zones({"a": 1, "b": 1}),
        nominated("preemptor", "a1"),
        waiting("new", topologySpreadConstraints=[spread(None)]),
    )
    assert theirs.fits == {"b1"}
    assert ours.filtered.fits.sum() == 2


def test_we_do_not_mend_a_skew_by_preempting_a_pod_that_is_already_terminating(still_plane):
    theirs, _, ours = both_sides(
        still_plane,
        node("a1", "a"),
        node("b1", "b", unschedulable=True),
        pod("staying", WEB, on="a1", priority=100),
        pod("leaving", WEB, on="a1", terminating=True),
        waiting("new", WEB, priority=100, topologySpreadConstraints=[spread(WEB, ZONE)]),
    )
    assert theirs.node == "a1"
    assert (ours.node, ours.victims) == ("", [])


def test_least_allocated_counts_what_the_new_pod_requests_as_a_whole(still_plane):
    def scenario(_):
        whole = waiting("new")
        whole["spec"]["resources"] = {"requests": {"cpu": "4", "memory": "16Gi"}}
        return [*zones({"a": 2}, cpu="8", memory="32Gi"), whole]

    recording = record_rankings(still_plane, scenario, 0)
    [(_, theirs, ours)] = score_pairs([recording], "NodeResourcesFit", least_allocated)
    assert theirs.tolist() == [98, 98]
    assert ours.tolist() == [50, 50]
