import pytest

from tests.objects import container, pod
from tests.situations import parsed


def cpu(**fields):
    return parsed(pod("p", **fields)).template.requests.get("cpu", 0) / 1000


def init(cpu):
    return container(f"init-{cpu}", cpu=cpu)


def sidecar(cpu):
    return container(f"sidecar-{cpu}", cpu=cpu, restartPolicy="Always")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"containers": [container(cpu="1"), container("other", cpu="2")]}, 3),
        ({"containers": [container(cpu="400u"), container("other", cpu="400u")]}, 0.001),
        ({"cpu": "1", "initContainers": [init("3"), init("2")]}, 3),
        ({"cpu": "1", "initContainers": [sidecar("2")]}, 3),
        ({"cpu": "1", "initContainers": [sidecar("2"), init("4")]}, 6),
        ({"cpu": "1", "initContainers": [init("4"), sidecar("2")]}, 4),
        ({"cpu": "1", "initContainers": [init("3")], "overhead": {"cpu": "1"}}, 4),
    ],
)
def test_a_pod_takes_the_most_that_it_ever_needs_at_once(fields, expected):
    assert cpu(**fields) == expected


def test_pod_level_requests_replace_the_containers_for_the_resources_that_they_name():
    manifest = pod("p", cpu="1", memory="1Ki", overhead={"cpu": "1"})
    manifest["spec"]["resources"] = {"requests": {"cpu": "4"}}
    assert parsed(manifest).template.requests == {"pods": 1, "cpu": 5000, "memory": 1024}


@pytest.mark.parametrize(
    ("asked", "granted", "reason", "expected"),
    [("1", "2", "", 2), ("3", "2", "Deferred", 3), ("3", "2", "Infeasible", 2)],
)
def test_a_resized_pod_holds_the_larger_request_unless_it_is_infeasible(
    asked, granted, reason, expected
):
    status = {
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": granted}}}],
        "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
    }
    assert cpu(cpu=asked, status=status) == expected
