import asyncio
import json

import pytest

from spread_scheduler.kube.client import ApiError, NoReply, NotSent, path
from spread_scheduler.kube.retry import persist
from spread_scheduler.sandbox.manifests import pod
from spread_scheduler.sandbox.ports import reserved_port
from tests.cluster.kube.kubeconfigs import kubeconfig

PODS = path("v1", "pods", "default")


def test_an_error_carries_the_servers_words_and_a_name_cannot_leave_its_path(loop, client):
    with pytest.raises(ApiError) as raised:
        loop.run(client.request("GET", path("v1", "pods", "default", "a?b #c")))
    error = raised.value
    assert (error.status, error.reason) == (404, "NotFound")
    assert error.message == 'pods "a?b #c" not found'


def test_a_gateways_own_page_is_an_api_error_too(loop, client, proxy):
    proxy.answer(502, "GET", text="<h1>Bad\nGateway</h1>", retry_after=3)
    with pytest.raises(ApiError) as raised:
        loop.run(client.request("GET", PODS))
    assert (raised.value.message, raised.value.retry_after) == ("<h1>Bad Gateway</h1>", 3)


def test_every_reply_and_every_silence_is_counted(loop, client, proxy):
    replies = []
    client.on_reply = lambda *reply: replies.append(reply)
    loop.run(client.request("POST", PODS, body=pod("web")))
    proxy.hold("GET")
    with pytest.raises(NoReply, match="timed out"):
        loop.run(client.request("GET", PODS, timeout=0.1))
    assert replies == [("POST", "201"), ("GET", "<error>")]


def test_a_late_reply_does_not_answer_the_next_request(api, loop, client, proxy):
    api.create(pod("slow"), pod("next"))
    held = proxy.hold("GET .*/slow")
    with pytest.raises(NoReply):
        loop.run(client.request("GET", f"{PODS}/slow", timeout=0.1))
    held.end()
    reply = loop.run(client.request("GET", f"{PODS}/next"))
    assert json.loads(reply)["metadata"]["name"] == "next"


def test_on_a_broken_connection_a_read_is_sent_once_more_and_a_write_never(loop, client, proxy):
    proxy.drop("GET", times=1)
    loop.run(client.request("GET", PODS))
    proxy.drop("")
    for method in ("GET", "DELETE", "PUT", "POST"):
        with pytest.raises(NoReply) as raised:
            loop.run(client.request(method, f"{PODS}/web"))
        assert raised.value.sent
    methods = [request.line.split()[0] for request in proxy.requests]
    assert methods == [*["GET"] * 4, "DELETE", "PUT", "POST"]


def test_a_server_that_is_down_is_named_and_got_nothing(plane, loop, tmp_path):
    with reserved_port() as port:
        server = f"https://127.0.0.1:{port}"
        client = loop.connect(kubeconfig(plane, tmp_path, {}, {"server": server}))
        with pytest.raises(NoReply) as raised:
            loop.run(client.request("POST", PODS, body=pod("web")))
    assert str(raised.value) == f"no reply from {server}: connection refused"
    assert not raised.value.sent


def test_a_missing_right_is_named_once(loop, tester, logged):
    for namespace in ("default", "default", ""):
        with pytest.raises(ApiError):
            loop.run(tester.request("GET", path("apps/v1", "replicasets", namespace)))
    rights = [entry["right"] for entry in logged("missing right")]
    assert rights == ['list resource "replicasets" in API group "apps"']


def test_the_guard_is_asked_after_the_wait_for_a_connection(loop, client, proxy):
    async def lose_the_lease_while_connecting():
        leading = True
        request = client.request("POST", PODS, body=pod("web"), guard=lambda: leading)
        create = asyncio.create_task(request)
        await asyncio.sleep(0)
        leading = False
        await create

    with pytest.raises(NotSent):
        loop.run(lose_the_lease_while_connecting())
    loop.run(client.request("POST", PODS, body=pod("later")))
    assert [json.loads(request.body)["metadata"]["name"] for request in proxy.requests] == ["later"]


def test_persist_waits_as_long_as_it_is_told_to(loop, client, proxy):
    proxy.answer(429, "GET", retry_after=1)
    proxy.answer(503, "GET")
    loop.run(persist(lambda: client.request("GET", PODS)))
    throttled, failed, answered = proxy.requests
    assert failed.at - throttled.at >= 1
    assert answered.status == 200


@pytest.mark.parametrize(("status", "tries"), [(500, 5), (422, 1)])
def test_persist_gives_up(loop, client, proxy, status, tries):
    failing = proxy.answer(status, "GET", times=None)
    with pytest.raises(ApiError):
        loop.run(persist(lambda: client.request("GET", PODS)))
    assert failing.hits == tries
