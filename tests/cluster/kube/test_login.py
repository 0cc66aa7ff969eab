import os
import sys
from datetime import UTC, datetime, timedelta

import pytest
from kubernetes.aio.config import incluster_config

from spread_scheduler.kube import login
from spread_scheduler.kube.client import ApiError, LoginError, NoReply
from tests.cluster.kube.kubeconfigs import kubeconfig, plugin, token_of
from tests.cluster.observe import eventually


@pytest.fixture(autouse=True)
def no_other_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_a_rejected_token_is_read_again_at_once(plane, loop, tmp_path, who_am_i):
    (tmp_path / "token").write_text("revoked")
    client = loop.connect(kubeconfig(plane, tmp_path, {"tokenFile": "token"}))
    (tmp_path / "token").write_text(token_of(plane, "tester") + "\n")
    assert who_am_i(client) == "tester"


def test_a_token_that_stays_wrong_is_a_401(plane, loop, tmp_path, who_am_i):
    client = loop.connect(kubeconfig(plane, tmp_path, {"token": "revoked"}))
    with pytest.raises(ApiError, match="401"):
        who_am_i(client)


def test_a_pod_logs_in_with_its_service_account_and_follows_its_rotation(
    plane, loop, tmp_path, monkeypatch, who_am_i
):
    (tmp_path / "token").write_text(token_of(plane, "tester"))
    (tmp_path / "namespace").write_text("scheduling")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(plane.certificate))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
    monkeypatch.setattr(login, "REREAD_SECONDS", 0.1)
    client = loop.connect()
    assert (who_am_i(client), client.namespace) == ("tester", "scheduling")

    (tmp_path / "token").write_text(token_of(plane, "admin"))
    eventually(lambda: who_am_i(client) == "admin")


def test_an_exec_plugin_is_asked_again_when_its_token_expires(plane, loop, tmp_path, who_am_i):
    soon = (datetime.now(UTC) + timedelta(seconds=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    user = plugin(tmp_path, token=token_of(plane, "tester"), expirationTimestamp=soon)
    client = loop.connect(kubeconfig(plane, tmp_path, user))
    assert who_am_i(client) == "tester"

    plugin(tmp_path, token=token_of(plane, "admin"))
    eventually(lambda: who_am_i(client) == "admin")


def test_many_rejected_requests_run_the_plugin_once(plane, loop, tmp_path):
    client = loop.connect(kubeconfig(plane, tmp_path, plugin(tmp_path, token="revoked")))
    plugin(tmp_path, token=token_of(plane, "admin"))
    for request in [loop.start(client.request("GET", "/api/v1/pods")) for _ in range(10)]:
        request.result(timeout=60)
    assert (tmp_path / "runs").read_text().count("\n") == 2


def test_the_first_file_of_a_kubeconfig_list_chooses_the_context(
    plane, loop, tmp_path, monkeypatch, who_am_i
):
    (tmp_path / "empty").touch()
    files = [tmp_path / "missing", tmp_path / "empty"] + [
        kubeconfig(plane, tmp_path, {"token": token_of(plane, user)}, name=user)
        for user in ("tester", "admin")
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    assert who_am_i(loop.connect()) == "tester"
    assert who_am_i(loop.connect(None, "admin")) == "admin"


def test_the_certificate_is_checked_against_tls_server_name(plane, loop, tmp_path, who_am_i):
    def connect_expecting(name):
        user = {"token": token_of(plane, "tester")}
        return loop.connect(kubeconfig(plane, tmp_path, user, {"tls-server-name": name}))

    assert who_am_i(connect_expecting("kubernetes.default.svc")) == "tester"
    with pytest.raises(NoReply, match="certificate is not valid for") as raised:
        who_am_i(connect_expecting("another.example"))
    assert not raised.value.sent


def test_requests_go_through_proxy_url(plane, loop, proxy, tmp_path):
    cluster = {"server": f"http://127.0.0.1:{plane.port}", "proxy-url": proxy.server}
    client = loop.connect(kubeconfig(plane, tmp_path, {}, cluster))
    proxy.answer(200, "GET", text="from the proxy")
    assert loop.run(client.request("GET", "/version")) == b"from the proxy"


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        ("10.0.0.2", "", True),
        ("10.0.0.2", "192.168.0.0/16", True),
        ("10.0.0.2", "example.com, 10.0.0.0/8", False),
        ("api.example.com", "example.com", False),
        ("api.notexample.com", "example.org", True),
        ("api.example.com", "*", False),
        ("127.0.0.1", "", False),
        ("localhost", "", False),
        ("[::1]", "", False),
        ("[fd00::1]", "", True),
    ],
)
def test_the_environment_chooses_a_proxy_as_for_kubectl(
    plane, loop, tmp_path, monkeypatch, host, no_proxy, proxied
):
    """Logging in sends nothing."""
    monkeypatch.setenv("HTTPS_PROXY", "localhost:8888")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    client = loop.connect(kubeconfig(plane, tmp_path, {}, {"server": f"https://{host}:6443"}))
    assert loop.call(client.credentials).proxy == ("http://localhost:8888" if proxied else None)


@pytest.mark.parametrize("cluster", [{"server": "https://"}, {"proxy-url": "http://127.0.0.1:80a"}])
def test_a_malformed_url_is_refused(plane, loop, tmp_path, cluster):
    with pytest.raises(LoginError, match=r"URL|port"):
        loop.connect(kubeconfig(plane, tmp_path, {}, cluster))


def test_a_password_in_the_servers_url_does_not_replace_the_token(plane, loop, tmp_path, who_am_i):
    user = {"token": token_of(plane, "tester")}
    cluster = {"server": f"https://someone:secret@127.0.0.1:{plane.port}"}
    assert who_am_i(loop.connect(kubeconfig(plane, tmp_path, user, cluster))) == "tester"


def test_a_socks_proxy_is_refused_by_name(plane, loop, tmp_path):
    with pytest.raises(LoginError, match="proxy-url or HTTPS_PROXY must be http"):
        loop.connect(kubeconfig(plane, tmp_path, {}, {"proxy-url": "socks5://localhost:1080"}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "is missing or empty"),
        ("clusters: [\n", "while parsing"),
        ("kind: Config\n", "it has no current-context"),
        ("current-context: gone\n", "name gone"),
    ],
)
def test_a_broken_kubeconfig_is_one_line_with_its_path(loop, tmp_path, content, cause):
    if content:
        (tmp_path / "config").write_text(content)
    with pytest.raises(LoginError, match=cause) as raised:
        loop.connect(tmp_path / "config")
    assert str(tmp_path / "config") in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ([sys.executable, "-c", "exit(3)"], "failed with exit code 3"),
        ([sys.executable, "-c", "print('hello')"], "printed no ExecCredential"),
        (["./absent"], "cannot run exec plugin .*absent: No such file"),
    ],
)
def test_a_failing_exec_plugin_is_named(plane, loop, tmp_path, command, cause):
    user = plugin(tmp_path)
    user["exec"] |= {"command": command[0], "args": command[1:]}
    with pytest.raises(LoginError, match=cause):
        loop.connect(kubeconfig(plane, tmp_path, user))
