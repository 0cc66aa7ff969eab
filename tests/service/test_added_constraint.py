"""Which pods the webhook gives a zone constraint, and what a second call makes of it."""

import json
from base64 import b64decode
from copy import deepcopy

import pytest

from spread_scheduler.model.hints import ADDED_CONSTRAINT, HARD, SOFT
from spread_scheduler.model.pod import SHARES, SPREAD_OVER, SPREAD_SELECTORS
from spread_scheduler.model.settings import parse_settings
from spread_scheduler.service.webhook import review
from tests import objects as o
from tests.objects import HOST, ZONE, node, pod
from tests.situations import cluster_of, parsed

WEB, OWNER = {"app": "web", "pod-template-hash": "1"}, o.replica_set("web-1")
IN_A = o.node_term(o.expression(ZONE, "In", "a"))
AS_HARD = {"autoscaling": {"constraint": "hard"}}


def web(**fields):
    return pod("p", WEB, **{"owner": OWNER} | fields)


def admitted(built, *objects, trouble="", **settings):
    request = review.read_request(json.dumps({"request": {"uid": "1", "object": built}}).encode())
    choice = review.choose(request, parse_settings(settings), cluster_of(*objects), trouble)
    patch = json.loads(review.response_to(request, choice))["response"].get("patch")
    built = deepcopy(built)
    for operation in json.loads(b64decode(patch)) if patch else ():
        _, part, field, *place = operation["path"].split("/")
        if not place:
            built[part][field] = operation["value"]
        elif place == ["-"]:
            built[part][field].append(operation["value"])
        else:
            start, new = int(place[0]), [operation["value"]] if "value" in operation else []
            built[part][field][start : start + 1] = new
    return built


def constraints(built):
    return built["spec"].get("topologySpreadConstraints", [])


def mark(built):
    return built["metadata"].get("annotations", {}).get(ADDED_CONSTRAINT)


def ours(labels=WEB, when=SOFT, **fields):
    return o.spread(labels, when=when, nodeTaintsPolicy="Honor", **fields)


@pytest.mark.parametrize("name", ["spread-scheduler", "default-scheduler"])
@pytest.mark.parametrize("own", [[], [o.spread(WEB, HOST)]])
def test_a_replica_gets_it_once_and_its_own_spec_reads_as_before(name, own):
    once = admitted(web(schedulerName=name, topologySpreadConstraints=own))
    assert (constraints(once), mark(once)) == ([*own, ours()], SOFT)
    assert admitted(once) == once
    assert parsed(once).template is parsed(web(topologySpreadConstraints=own)).template


def test_it_selects_every_member_of_a_stateful_set():
    labels = {
        "app": "db",
        "statefulset.kubernetes.io/pod-name": "db-0",
        "apps.kubernetes.io/pod-index": "0",
        "controller-revision-hash": "db-1",
    }
    member = pod("db-0", labels, owner=o.stateful_set("db"))
    assert constraints(admitted(member)) == [ours({"app": "db"})]


@pytest.mark.parametrize(
    "fields",
    [
        {"owner": None},
        {"owner": o.job("once")},
        {"on": "a1"},
        {"schedulerName": "volcano"},
        {"resourceClaims": [{}]},
        {"nodeSelector": {ZONE: "a"}},
        {"nodeSelector": {"failure-domain.beta.kubernetes.io/zone": "a", "pool": "x"}},
        {"nodeSelector": {ZONE: "a", "x": "y"}, "affinity": o.node_affinity(o.node_term())},
        {"affinity": o.node_affinity(IN_A)},
        {"affinity": o.node_affinity(preferred=[(1, IN_A)])},
        {"affinity": o.pod_affinity(o.term({"app": "db"}))},
        {"affinity": o.anti_affinity(o.term(WEB, ZONE))},
        {"affinity": o.anti_affinity(preferred=[(1, o.term(WEB, ZONE))])},
        {"topologySpreadConstraints": [o.spread(WEB, when=SOFT)]},
        {"annotations": {SPREAD_OVER: HOST}},
        {"annotations": {SPREAD_SELECTORS: "none"}},
        {"annotations": {SHARES: f"{ZONE}: {{a: 3, b: 1}}"}},
    ],
    ids=str,
)
def test_these_pods_get_none(fields):
    after = admitted(before := web(**fields))
    assert (constraints(after), mark(after)) == (constraints(before), None)


@pytest.mark.parametrize(
    "settings", [{"autoscaling": {"constraint": "none"}}, {"spreadOver": ["rack", HOST]}]
)
def test_nor_does_any_with_these_settings(settings):
    assert not constraints(admitted(web(), **settings))


def test_nor_one_that_is_left_to_the_default_scheduler():
    assert not constraints(admitted(web(schedulerName="default-scheduler"), trouble="stuck"))


@pytest.mark.parametrize(
    ("objects", "gets_it"),
    [
        ([o.claim("data", volumeName="disk"), o.volume("disk", zone="a")], False),
        ([o.claim("data", volumeName="share"), o.volume("share")], True),
        ([o.claim("data", "fast"), o.storage_class("fast", mode="Immediate")], False),
        ([o.claim("data", "fast"), o.storage_class("fast")], True),
    ],
)
def test_a_volume_that_decides_the_zone_rules_it_out(objects, gets_it):
    assert bool(constraints(admitted(web(volumes=o.mounts("data")), objects))) == gets_it


@pytest.mark.parametrize(
    ("fields", "zones", "count"),
    [({}, [], 2), ({}, ["a", "d"], 3), ({"tolerations": [o.toleration("gpu")]}, [], 3)],
)
def test_hard_counts_the_zones_that_the_pod_could_use(fields, zones, count):
    nodes = o.zones({"a": 2, "b": 1}), node("c1", "c", taints=[o.taint("gpu")])
    after = admitted(web(**fields), nodes, autoscaling={"constraint": "hard", "zones": zones})
    assert (constraints(after), mark(after)) == ([ours(when=HARD, minDomains=count)], HARD)


@pytest.mark.parametrize("change", [{"schedulerName": "volcano"}, {"resourceClaims": [{}]}])
def test_it_is_taken_back_from_a_pod_that_another_scheduler_gets(change):
    once = admitted(web(), **AS_HARD)
    again = admitted(once | {"spec": once["spec"] | change}, **AS_HARD)
    assert (constraints(again), mark(again)) == ([], None)


def test_it_gives_way_to_a_later_webhooks_constraint():
    once = admitted(web(), **AS_HARD)
    constraints(once).insert(0, theirs := o.spread(WEB))
    again = admitted(once, **AS_HARD)
    assert (constraints(again), mark(again)) == ([theirs], None)


def test_a_copy_of_a_pod_gets_the_present_constraint():
    assert constraints(admitted(admitted(web()), **AS_HARD)) == [ours(when=HARD)]


def test_a_copied_annotation_disowns_no_constraint():
    copy = web(annotations={ADDED_CONSTRAINT: HARD}, topologySpreadConstraints=[o.spread(WEB)])
    assert parsed(copy).template.hard_spread


def test_without_room_for_the_annotation_there_is_no_constraint():
    full = web(annotations={"a": "x" * (review.MAX_ANNOTATION_BYTES - 1)})
    assert admitted(full) == full
