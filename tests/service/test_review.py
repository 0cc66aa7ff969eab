"""Reviews that a Kubernetes 1.34 API server cannot send. tests/cluster/admission has the rest."""

import json

import pytest

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.admission import DEFAULT_SCHEDULER, DEFAULT_SCHEDULERS
from spread_scheduler.service.webhook.review import (
    MARK,
    MAX_ANNOTATION_BYTES,
    Choice,
    choose,
    read_request,
)
from tests.counting import counting_bytes, counting_lines
from tests.objects import pod, replica_set
from tests.scheduling import large_pods
from tests.scheduling.driver import Driver

_, GKE = DEFAULT_SCHEDULERS


def chosen(obj, trouble="", cluster=None, **request):
    review = json.dumps({"request": {"uid": "1", "object": obj, **request}}).encode()
    return choose(read_request(review), Settings(), cluster or Cluster(), trouble)


@pytest.mark.parametrize("field", ["schedulingGroup", "workloadRef"])
@pytest.mark.parametrize("trouble", ["", "stuck"])
def test_a_member_of_a_gang_goes_to_the_default_scheduler(field, trouble):
    choice = chosen(pod("p", **{field: {"podGroupName": "train"}}), trouble)
    assert choice.scheduler_name == "default-scheduler"
    assert "as a group" in choice.warning


def test_a_pod_that_names_us_waits_and_is_told_so():
    choice = chosen(pod("p"), "stuck")
    assert not choice.scheduler_name
    assert "(stuck), so this pod waits" in choice.warning


@pytest.mark.parametrize(
    "request_fields",
    [{"operation": "UPDATE"}, {"subResource": "binding"}, {"resource": {"resource": "services"}}],
)
def test_only_a_new_pod_is_taken(request_fields):
    taken = pod("p", schedulerName="default-scheduler")
    assert chosen(taken).scheduler_name == "spread-scheduler"
    assert chosen(taken, **request_fields) == Choice("ignored")


@pytest.mark.parametrize(
    ("written", "given"), [(DEFAULT_SCHEDULER, "spread-scheduler"), (GKE, ""), (None, "")]
)
def test_a_pod_is_taken_from_gkes_scheduler_only_if_its_template_did_not_choose_that(
    written, given
):
    owner = replica_set("web", schedulerName=written)
    cluster = Driver(*[owner] * bool(written)).scheduler.cluster
    member = pod("p", owner=owner, schedulerName=GKE)
    assert chosen(member, cluster=cluster, namespace="default").scheduler_name == given
    assert not chosen(pod("bare", schedulerName=GKE), cluster=cluster).scheduler_name


@pytest.mark.parametrize("fields", [{"cpu": "-1"}, {"topologySpreadConstraints": [{}]}])
def test_an_invalid_pod_is_left_to_the_api_servers_validation(fields):
    assert chosen(pod("p", schedulerName="default-scheduler", **fields)) == Choice("ignored")


def admitted(obj, trouble=""):
    """The pod as the answer leaves it, and the result that was counted, if any."""
    choice = chosen(obj, trouble)
    name = choice.scheduler_name or obj["spec"]["schedulerName"]
    annotations = choice.annotations or obj["metadata"].get("annotations")
    changed = {"metadata": obj["metadata"] | {"annotations": annotations}}
    changed["spec"] = obj["spec"] | {"schedulerName": name}
    return obj | changed, choice.is_counted and choice.result


@pytest.mark.parametrize(
    ("fields", "trouble", "result", "mark"),
    [
        ({"schedulerName": "default-scheduler"}, "", "assigned", "assigned"),
        ({"schedulerName": "default-scheduler"}, "stuck", "unavailable", "unavailable"),
        ({"resourceClaims": [{}]}, "", "unsupported", "unsupported"),
        ({}, "", "ignored", "named"),
    ],
)
def test_a_pod_that_comes_again_is_counted_once(fields, trouble, result, mark):
    once, counted = admitted(pod("p", **fields), trouble)
    assert (counted, once["metadata"]["annotations"][MARK]) == (result, mark)
    assert admitted(once, trouble) == (once, False)


def test_a_dry_run_is_not_counted():
    assert chosen(pod("p")).is_counted
    assert not chosen(pod("p"), dryRun=True).is_counted


@pytest.mark.parametrize("name", ["spread-scheduler", "default-scheduler"])
def test_the_mark_never_makes_a_pod_too_large(name):
    full = pod("p", schedulerName=name, annotations={"a": "x" * (MAX_ANNOTATION_BYTES - 1)})
    assert admitted(full)[0] == full


@pytest.mark.parametrize("builder", large_pods.BUILDERS, ids=lambda builder: builder.__name__)
def test_work_and_memory_grow_in_step_with_the_review(builder):
    def cost(size):
        fields = {key: value for key, value in builder(size).items() if key != "with"}
        built = pod("p", schedulerName="default-scheduler", **fields)
        with counting_lines() as work, counting_bytes() as memory:
            assert chosen(built).result == "assigned"
        return work.lines, memory.peak

    (lines, peak), (more_lines, higher_peak) = cost(100), cost(400)
    assert more_lines <= 1.1 * 4 * lines
    assert higher_peak <= 1.5 * 4 * peak
