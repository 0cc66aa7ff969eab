"""Logging in with a client certificate, as kubeadm, kind and k3s set it up."""

from base64 import b64encode
from datetime import UTC, datetime

import pytest
import trustme

from spread_scheduler.sandbox.control_plane import ControlPlane
from spread_scheduler.sandbox.manifests import SCHEDULER_NAME, pod
from spread_scheduler.service.intake.kopf_operator import run_operator
from tests.chart.rendering import tool
from tests.cluster.kube.kubeconfigs import kubeconfig, plugin
from tests.cluster.observe import eventually

AUTHORITY = trustme.CA()


@pytest.fixture(scope="module")
def plane(shared_plane):
    shared_plane.stop()
    with (
        AUTHORITY.cert_pem.tempfile() as file,
        ControlPlane(controllers=(), apiserver_flags=[f"--client-ca-file={file}"]) as own,
    ):
        yield own


def issued(name, **validity):
    """The certificate and its key."""
    subject = {"common_name": name, "organization_name": "system:masters"}
    leaf = AUTHORITY.issue_cert(name, **subject, **validity)
    return leaf.cert_chain_pems[0].bytes(), leaf.private_key_pem.bytes()


def embedded(_folder, certificate, key):
    return {
        "client-certificate-data": b64encode(certificate).decode(),
        "client-key-data": b64encode(key).decode(),
    }


def in_files(folder, certificate, key):
    (folder / "user.crt").write_bytes(certificate)
    (folder / "user.key").write_bytes(key)
    return {"client-certificate": "user.crt", "client-key": "user.key"}


def from_plugin(folder, certificate, key):
    return plugin(folder, clientCertificateData=certificate.decode(), clientKeyData=key.decode())


@pytest.mark.parametrize("user", [embedded, in_files, from_plugin])
def test_a_certificate_logs_in(plane, loop, tmp_path, who_am_i, user):
    client = loop.connect(kubeconfig(plane, tmp_path, user(tmp_path, *issued("holder"))))
    assert who_am_i(client) == "holder"


@pytest.mark.parametrize("user", [in_files, from_plugin])
def test_kopf_and_the_client_follow_a_renewal(plane, api, loop, tmp_path, who_am_i, user):
    expired = issued("old", not_after=datetime(2020, 1, 1, tzinfo=UTC))
    client = loop.connect(kubeconfig(plane, tmp_path, user(tmp_path, *expired)))
    user(tmp_path, *issued("new"))
    [waiting] = api.create(pod(user.__name__.replace("_", "-")))

    offered = {}
    loop.start(run_operator(client, SCHEDULER_NAME, offered.__setitem__))

    eventually(lambda: waiting["metadata"]["uid"] in offered)
    assert who_am_i(client) == "new"


@pytest.mark.parametrize("given", [embedded, in_files])
def test_a_users_own_certificate_comes_before_its_plugin(plane, loop, tmp_path, who_am_i, given):
    user = from_plugin(tmp_path, *issued("plugin")) | given(tmp_path, *issued("own"))
    user["exec"]["interactiveMode"] = "Never"
    file = kubeconfig(plane, tmp_path, user)
    username = "-ojsonpath={.status.userInfo.username}"
    assert tool("kubectl", "auth", "whoami", username, kubeconfig=file) == "own"
    assert who_am_i(loop.connect(file)) == "own"
    assert not (tmp_path / "runs").exists()
