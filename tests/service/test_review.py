"""Reviews that a Kubernetes 1.34 API server cannot send. tests/cluster/admission has the rest."""

import json

import pytest

from spread_scheduler.cache.device_classes import DeviceClasses
from spread_scheduler.service.webhook.review import Choice, choose, read_request
from tests.objects import pod


def chosen(obj, trouble="", **request):
    review = json.dumps({"request": {"uid": "1", "object": obj, **request}}).encode()
    return choose(read_request(review), "spread-scheduler", DeviceClasses(), trouble)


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


@pytest.mark.parametrize("fields", [{"cpu": "-1"}, {"topologySpreadConstraints": [{}]}])
def test_an_invalid_pod_is_left_to_the_api_servers_validation(fields):
    assert chosen(pod("p", schedulerName="default-scheduler", **fields)) == Choice("ignored")
