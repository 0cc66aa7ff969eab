"""The kopf operator, which shares the loop and the proxy of the API code's tests."""

import asyncio
import threading

import pytest

from spread_scheduler.sandbox.manifests import SCHEDULER_NAME, pod
from spread_scheduler.service.intake.kopf_operator import run_operator
from tests.cluster.kube.kubeconfigs import kubeconfig, token_of
from tests.cluster.kube.rights import grant
from tests.cluster.observe import eventually


class Intake:
    def __init__(self, loop, client):
        self.pending = {}
        self.running = loop.start(run_operator(client, SCHEDULER_NAME, self.pending.__setitem__))

    def delivers(self, stored):
        uid, version = stored["metadata"]["uid"], int(stored["metadata"]["resourceVersion"])
        eventually(lambda: self.pending.get(uid) == version)


@pytest.fixture
def intake(loop, client, proxy):
    intake = Intake(loop, client)
    eventually(lambda: proxy.open_watches())
    return intake


def test_only_our_waiting_pods_arrive_and_nothing_is_written(api, loop, tester, proxy):
    listed = pod("listed")
    listed["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker"]
    [listed] = api.create(listed)
    api.create(pod("theirs", schedulerName="default-scheduler"), pod("bound", on="n1"))
    intake = Intake(loop, tester)
    eventually(lambda: any(request.status == 403 for request in proxy.requests))
    grant(api, ["list", "watch"], "pods")
    intake.delivers(listed)
    [watched] = api.create(pod("watched"))
    intake.delivers(watched)
    intake.delivers(api.patch("Pod", "listed", {"metadata": {"labels": {"app": "web"}}}))

    binding = {"metadata": {"name": "watched"}, "target": {"name": "n1"}}
    api.request("POST", "/api/v1/namespaces/default/pods/watched/binding", binding)
    intake.delivers(api.create(pod("last"))[0])
    assert len(intake.pending) == 3
    intake.delivers(watched)  # at the version from before its binding
    assert proxy.seen("^GET") == proxy.requests


@pytest.mark.parametrize("status", [401, 410, 429, 500])
def test_it_outlives_any_answer_and_cancels_no_task_of_ours(api, loop, intake, proxy, status):
    ours = loop.start(asyncio.sleep(3600))
    trouble = proxy.answer(status, "pods")
    proxy.cut_watches()
    eventually(lambda: trouble.hits)
    intake.delivers(api.create(pod("web"))[0])
    assert not ours.done()


def test_it_follows_a_rotated_token_over_tls(plane, api, loop, tmp_path):
    (tmp_path / "token").write_text("revoked")
    cluster = {"tls-server-name": "kubernetes.default.svc"}
    client = loop.connect(kubeconfig(plane, tmp_path, {"tokenFile": "token"}, cluster))
    (tmp_path / "token").write_text(token_of(plane, "admin"))
    intake = Intake(loop, client)
    intake.delivers(api.create(pod("web"))[0])


def test_cancelling_it_ends_its_thread(intake):
    def threads():
        return [thread for thread in threading.enumerate() if thread.name == "kopf"]

    assert threads()
    intake.running.cancel()
    eventually(lambda: not threads())
