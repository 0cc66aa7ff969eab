"""Which pods are due a placeholder, and when."""

import pytest

from spread_scheduler.model.hints import HARD, SOFT
from spread_scheduler.scheduling.placeholders import LONGEST_BOOT, MOST, Stranded, placeholder_for
from tests import objects as o
from tests.objects import node, pod, pods
from tests.scheduling.driver import Driver
from tests.scheduling.rebalancing.test_without_room import hinted
from tests.scheduling.test_autoscaling import pool
from tests.situations import cluster_of, fitting, parsed

WEB, WAIT = {"app": "web"}, 30


def status(word):
    metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    return {"kind": "AutoscalerStatus", "metadata": metadata, "data": {"status": word}}


def stranded(*objects):
    driver = Driver(node("a1", "a", pods=0), *objects)
    found = Stranded(driver.cluster, WAIT)
    for action in driver.run(1):
        found.on_unschedulable(action, 0)
    return driver, lambda now: [each.key for each in found.due_a_placeholder(now)]


def test_only_a_pod_with_our_hard_constraint_gets_one_and_only_after_the_wait():
    own = pod("own", WEB, topologySpreadConstraints=[o.spread(WEB)])
    lacks_a_claim = pod("claims", WEB, volumes=o.mounts("missing"), **hinted(HARD))
    hard, soft = pod("hard", WEB, **hinted(HARD)), pod("soft", WEB, **hinted(SOFT))
    driver, due = stranded(hard, soft, own, lacks_a_claim)
    assert (due(WAIT - 1), due(WAIT)) == ([], ["default/hard"])
    driver.delete(hard)
    assert due(WAIT) == []


@pytest.mark.parametrize(
    ("priority", "pools", "is_due"), [(-10, [], True), (-11, [], False), (-11, [pool("ab")], True)]
)
def test_none_buys_a_node_that_the_autoscaler_would_deny_the_pod(priority, pools, is_due):
    _, due = stranded(pod("p", WEB, priority=priority, **hinted(HARD)), pools)
    assert bool(due(WAIT)) == is_due


def test_no_second_node_is_asked_for_while_one_is_on_its_way():
    _, due = stranded(pod("p", WEB, **hinted(HARD)), status("InProgress"))
    assert (due(LONGEST_BOOT - 1), due(LONGEST_BOOT)) == ([], ["default/p"])


def test_it_stays_while_its_own_node_comes():
    driver, due = stranded(pod("p", WEB, **hinted(HARD)), status("NoActivity"))
    assert due(WAIT)
    driver.apply(status("InProgress"))
    assert due(WAIT + 1)


def test_one_namespace_does_not_take_them_all():
    many = pods(MOST + 1, "many", WEB, **hinted(HARD))
    _, due = stranded(many, pod("few", WEB, namespace="other", **hinted(HARD)))
    assert len(due(WAIT)) == MOST
    assert "other/few" in due(WAIT)


@pytest.mark.parametrize(
    "spec",
    [
        {"cpu": "3"},
        {"nodeSelector": {"pool": "x", o.ZONE: "a"}},
        {"tolerations": [o.toleration("gpu")]},
        {"affinity": o.anti_affinity(o.term(WEB))},
        {"affinity": o.node_affinity(o.node_term(o.expression("pool", "DoesNotExist")))},
        {"containers": [o.container(ports=[o.host_port(80)])]},
    ],
    ids=str,
)
def test_it_fits_where_its_pod_does_from_another_namespace(spec):
    served = pod("p", WEB, **spec)
    cluster = cluster_of(
        node("small", "a", cpu="1"),
        node("of-a-pool", "a", labels={"pool": "x"}),
        node("tainted", "a", taints=[o.taint("gpu")]),
        node("taken", "a", cpu="8"),
        pod("sibling", WEB, on="taken", **spec),
    )
    placeholder = placeholder_for(parsed(served), "ours") | {"kind": "Pod"}
    placeholder["metadata"]["namespace"] = "ours"
    assert fitting(placeholder, cluster) == fitting(served, cluster)
