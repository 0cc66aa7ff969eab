"""Whatever happens to a port of ours, pods are bound, and the webhook comes back by itself."""

import json
import resource
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.service.webhook.listener import MAX_REVIEW_VALUES
from tests.cluster.admission.pods import OURS, ordinary
from tests.cluster.admission.test_webhook import post, register, soon_gives
from tests.cluster.observe import bound, eventually
from tests.cluster.test_health import get, metric
from tests.objects import node, pod, spread

FILES, CLIENTS = 1024, 1050
CLOCK_AHEAD = """
import datetime, time
real = time.time
time.time = lambda: real() + 3 * 3600
class Ahead(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return Real.fromtimestamp(time.time(), tz)
Real, datetime.datetime = datetime.datetime, Ahead
"""


@pytest.fixture
def free_port():
    with ExitStack() as ports:
        yield lambda: ports.enter_context(reserved_port())


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def peak_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@pytest.mark.usefixtures("many_files")
def test_large_reviews_and_silent_clients(api, replica, authority, free_port):
    health, metrics = free_port(), free_port()
    running = replica(
        f"--http-address={LOOPBACK}:{health}", f"--metrics-address={LOOPBACK}:{metrics}"
    )
    resource.prlimit(running.pid, resource.RLIMIT_NOFILE, (FILES, FILES))
    register(api, authority, shop=running.port)
    soon_gives(api, OURS, "shop")

    before = peak_mib(running)
    named_often = [spread({"app": "web"}, matchLabelKeys=["long"] * 4000)]
    long_label = ordinary(labels={"long": "x" * 400_000}, topologySpreadConstraints=named_often)
    review = json.dumps({"request": {"uid": "1", "object": long_label}})
    assert b"patch" in post(running.port, authority, review)[1]
    for count, status in ((MAX_REVIEW_VALUES // 2 - 10, 200), (10**6, 413)):
        crowded = {"spec": {"containers": [{}] * count}}
        review = json.dumps({"request": {"uid": "1", "object": crowded}}, separators=",:")
        assert post(running.port, authority, review)[0] == status
    assert peak_mib(running) - before < 100

    with ExitStack() as clients:
        for port in (running.port, health, metrics) * CLIENTS:
            clients.enter_context(socket.create_connection((LOOPBACK, port)))
        api.create(node("a1"), pod("named"))
        assert bound(api, "named") == "a1"
        assert get(health, "/healthz") == (200, "ok")
        assert post(running.port, authority, b"")[0] == 400
        assert metric(health, "process_open_fds") < 0.6 * FILES
        soon_gives(api, OURS, "shop")
    assert running.stop() == 0
    assert not running.logged(level="error")


def test_a_taken_port_and_a_clock_that_is_ahead(api, scheduler, free_port, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CLOCK_AHEAD)
    port = free_port()
    register(api, None, shop=port)
    with socket.create_server((LOOPBACK, port)):
        running = scheduler(
            f"--webhook-address={LOOPBACK}:{port}", env={"PYTHONPATH": str(tmp_path)}
        )
        assert "cannot listen on" in running.wait_for("part failed", part="webhook")["error"]
        api.create(node("a1"), pod("named"))
        assert bound(api, "named") == "a1"
    soon_gives(api, OURS, "shop")


def test_pods_are_bound_before_cert_manager_has_issued_a_certificate(
    api, replica, authority, issue, free_port, tmp_path
):
    (tmp_path / "tls.crt").unlink()
    health = free_port()
    running = replica(f"--http-address={LOOPBACK}:{health}")
    api.create(node("a1"), pod("named"))
    assert bound(api, "named") == "a1"
    assert get(health, "/readyz")[0] == 503

    issue(authority)
    eventually(lambda: get(health, "/readyz")[0] == 200)
    assert post(running.port, authority, b"")[0] == 400
