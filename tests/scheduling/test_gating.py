"""Which pods are gated, which values they get, and what placement makes of those."""

import json
import random
from base64 import b64decode
from collections import Counter

import msgspec
import pytest

from spread_scheduler.model.gate import ADDED_PREFERENCE, gate_name, preferring_patch
from spread_scheduler.model.settings import parse_settings
from spread_scheduler.scheduling.gating import hand_out
from spread_scheduler.service.webhook import review
from spread_scheduler.service.webhook.gate import answer_gate
from tests import objects as o
from tests.scheduling.driver import Driver
from tests.scheduling.test_autoscaling import UNSCHEDULABLE, karpenter
from tests.situations import cluster_of, parsed
from tests.spread.test_shares import MOSTLY_SPOT, annotated, offering, zone_skew
from tests.spread.test_wishes import prefers
from tests.spread.trees import CAPACITY

GATE = {"name": gate_name("spread-scheduler")}
OWNER, SHARED = o.replica_set("web-1"), annotated(MOSTLY_SPOT)
FOR_ALL = {"shares": {CAPACITY: MOSTLY_SPOT}}
ARCH = "kubernetes.io/arch"


def pool(**spec):
    spec["requirements"] = [o.expression(CAPACITY, "In", *MOSTLY_SPOT)]
    return karpenter("NodePool", "pool", spec={"template": {"spec": spec}})


POOL = pool()


def web(name="p", value=None, **fields):
    built = o.pod(name, {"app": "web"}, **{"owner": OWNER} | SHARED | fields)
    if value:
        annotations = built["metadata"]["annotations"]
        built["metadata"]["annotations"] = annotations | {ADDED_PREFERENCE: f"{CAPACITY}={value}"}
    return built


def request_for(built):
    return review.read_request(json.dumps({"request": {"uid": "1", "object": built}}).encode())


def changes(built, objects=(POOL,), can_be_lifted=True, **settings):
    given = parse_settings(settings), cluster_of(*objects), lambda _: can_be_lifted
    patch = json.loads(answer_gate(*given, request_for(built)))["response"].get("patch")
    return [(each["op"], each.get("value")) for each in json.loads(b64decode(patch or "W10="))]


def test_a_replica_with_shares_is_gated_once():
    assert changes(web()) == changes(web(annotations={}), **FOR_ALL) == [("add", [GATE])]
    assert changes(web(schedulingGates=[{"name": "queue"}])) == [("add", GATE)]
    assert changes(web(schedulingGates=[GATE])) == []
    assert changes(web(schedulingGates=[GATE], on="a1")) == [("remove", None)]


@pytest.mark.parametrize(
    ("built", "situation"),
    [
        (web(), {"objects": offering(MOSTLY_SPOT)}),
        (web(), {"objects": [pool(taints=[o.taint("gpu")])]}),
        (web(), {"can_be_lifted": False}),
        (web(annotations={}), {}),
        (web(**annotated({"spot": "most"})), {}),
        (web(**annotated({"r1": 1, "r2": 3}, "example.com/rack")), {}),
        (web(nodeSelector={CAPACITY: "spot"}), {}),
        (web(annotations={}, affinity=prefers(CAPACITY, "spot")), FOR_ALL),
        (web(schedulerName="default-scheduler"), {}),
        (web(owner=None), {}),
        (web(value="spot"), {}),
    ],
)
def test_no_pod_is_gated_for_nothing(built, situation):
    assert changes(built, **situation) == []


def test_the_webhook_warns_of_a_wrong_annotation():
    request = request_for(web(**annotated({"spot": "most"})))
    choice = review.choose(request, parse_settings({}), cluster_of(), "")
    [warning] = json.loads(review.response_to(request, choice))["response"]["warnings"]
    assert "the weight of spot cannot be 'most'" in warning


def values(gated, *objects):
    cluster = cluster_of(POOL, *objects, *gated)
    pods = [cluster.pending[o.uid_of(each)] for each in gated]
    found = hand_out(pods, cluster, parse_settings({}), lambda pod: pod.added_preference)
    return [value for each in found for value in each.values()]


def test_values_are_handed_out_in_turn_after_those_that_run_or_wait():
    gated = [web(f"new-{n}", schedulingGates=[GATE]) for n in range(8)]
    assert values(gated) == ["on-demand"] * 2 + ["spot"] * 6
    running, waiting = web("running", on="a.on-demand.0"), web("waiting", "on-demand")
    assert values(gated[:6], offering(MOSTLY_SPOT), running, waiting) == ["spot"] * 6


def test_a_stateful_sets_pod_gets_the_value_of_its_ordinal():
    owner = o.stateful_set("web", 12)
    gated = [web(f"web-{n}", owner=owner, schedulingGates=[GATE]) for n in (5, 9, 1, 2)]
    assert values(gated, owner) == ["spot", "on-demand", "on-demand", "spot"]


@pytest.mark.parametrize("value", ["spot", "*"])
@pytest.mark.parametrize("own", [{}, {"affinity": prefers(ARCH, "arm64")}])
def test_the_preference_repeats_the_pods_own_and_is_not_its_wish(own, value):
    gated = parsed(web(schedulingGates=[GATE], **own))
    [shares] = parse_settings(FOR_ALL).parsed_shares
    patch = msgspec.to_builtins(preferring_patch("", gated.gates, {shares: value}, "1"))
    affinity = patch["spec"]["affinity"]
    [[first, *_]] = affinity["nodeAffinity"].values()
    keys = [each["key"] for each in first["preference"]["matchExpressions"]]
    assert keys == [CAPACITY, ARCH][: 1 + len(own)]
    assert parsed(web(value=value, affinity=affinity)).template is gated.template
    assert parsed(web(value=value, **own)).template is gated.template


def kinds(nodes):
    return {name: node.split(".")[1] for name, node in nodes.items()}


def test_each_pod_goes_to_the_value_that_it_was_given_whatever_their_order():
    given = dict(zip("abcdefgh", ["spot"] * 6 + ["on-demand"] * 2, strict=True))
    actions = Driver(offering(MOSTLY_SPOT), [web(*pair) for pair in given.items()]).run()
    assert kinds({each.attempt.pod.name: each.placement.node for each in actions}) == given
    assert not [warning for each in actions for warning in each.placement.warnings]


def test_a_value_that_is_no_longer_due_counts_for_nothing():
    nodes = Driver(offering(MOSTLY_SPOT), [web(name, "spot") for name in "abcd"]).binds()
    assert Counter(kinds(nodes).values()) == {"on-demand": 2, "spot": 2}


def test_a_pod_waits_for_the_node_that_was_bought_for_its_value():
    claim = karpenter("NodeClaim", "claim", {CAPACITY: "spot"}, spec={})
    given = {"a": "spot", "b": "spot", "c": "on-demand", "d": "on-demand"}
    pods = [web(*pair, status=UNSCHEDULABLE) for pair in given.items()]
    driver = Driver(offering(["on-demand"]), claim, pods)
    assert driver.binds() == {}
    driver.apply(offering(["spot"]))
    assert kinds(driver.binds(15)) == given


@pytest.mark.parametrize("seed", range(10))
def test_the_zones_end_even_in_the_little_room_that_was_bought(seed):
    room = {"a.spot": 4, "b.spot": 2, "c.spot": 4, "a.on-demand": 2, "b.on-demand": 2}
    nodes = [o.node(n, n[0], labels={CAPACITY: n[2:]}, pods=pods) for n, pods in room.items()]
    values = random.Random(seed).sample(["spot"] * 9 + ["on-demand"] * 3, 12)
    given = {f"web-{n:02}": value for n, value in enumerate(values)}
    bound = Driver(nodes, [web(*pair) for pair in given.items()]).binds()
    assert (kinds(bound), zone_skew(bound.values())) == (given, 0)
