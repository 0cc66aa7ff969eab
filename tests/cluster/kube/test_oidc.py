"""A kubeconfig with `auth-provider: oidc`, shared with kubectl, and a stand-in issuer."""

import json
import os
import secrets
import ssl
import threading
import time
from base64 import urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
import trustme
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from spread_scheduler.kube.client import LoginError
from spread_scheduler.sandbox.binaries import install
from spread_scheduler.sandbox.ports import LOOPBACK
from tests.chart.rendering import CommandFailed, tool
from tests.cluster.kube.kubeconfigs import kubeconfig
from tests.cluster.observe import eventually_passes

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def encoded(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


class Issuer(ThreadingHTTPServer):
    """Its refresh tokens are good for one use, and its client has no secret."""

    def __init__(self, folder):
        super().__init__((LOOPBACK, 0), Handler)
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(LOOPBACK).configure_cert(tls)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.authority = folder / "issuer.crt"
        authority.cert_pem.write_to_path(self.authority)
        self.url = f"https://{LOOPBACK}:{self.server_port}"
        self.key = rsa.generate_private_key(65537, 2048)
        self.refresh_token = secrets.token_hex()

    def id_token(self, seconds):
        claims = {"iss": self.url, "aud": "kubectl", "sub": "jo", "name": "Jÿÿÿ Müller???"}
        parts = {"alg": "RS256"}, claims | {"exp": int(time.time()) + seconds}
        signed = ".".join(encoded(json.dumps(part, ensure_ascii=False).encode()) for part in parts)
        assert {"-", "_"} & set(signed)
        signature = self.key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{signed}.{encoded(signature)}"

    def user(self, seconds, refresh_token=None):
        config = {
            "client-id": "kubectl",
            "idp-issuer-url": self.url,
            "idp-certificate-authority": str(self.authority),
            "id-token": self.id_token(seconds),
            "refresh-token": refresh_token or self.refresh_token,
        }
        return {"auth-provider": {"name": "oidc", "config": config}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, modulus = self.server.url, self.server.key.public_key().public_numbers().n
        if self.path == "/keys":
            self.reply(200, keys=[{"kty": "RSA", "e": "AQAB", "n": encoded(modulus.to_bytes(256))}])
        else:
            self.reply(200, issuer=url, jwks_uri=f"{url}/keys", token_endpoint=f"{url}/token")

    def do_POST(self):
        issuer = self.server
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if form["refresh_token"] != [issuer.refresh_token]:
            self.reply(400, error="invalid_grant")
            return
        issuer.refresh_token = secrets.token_hex()
        token = issuer.id_token(3600)
        self.reply(200, access_token="a", id_token=token, refresh_token=issuer.refresh_token)

    def reply(self, status, **fields):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())


@pytest.fixture
def issuer(tmp_path):
    with Issuer(tmp_path) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def plane_options(issuer):
    flags = {"issuer-url": issuer.url, "client-id": "kubectl", "ca-file": issuer.authority}
    return {"controllers": (), "apiserver_flags": [f"--oidc-{k}={v}" for k, v in flags.items()]}


def test_we_and_kubectl_share_one_login(plane, loop, issuer, tmp_path, monkeypatch):
    def as_we_are(file):
        review = loop.run(loop.connect(file).request("POST", REVIEWS, body={}))
        return json.loads(review)["status"]["userInfo"]["username"]

    def kubectl_is_let_in():
        try:
            assert "#jo" in tool("kubectl", "auth", "whoami", kubeconfig=file)
        except CommandFailed as error:
            raise AssertionError(error) from None

    file = kubeconfig(plane, tmp_path, issuer.user(3600))
    eventually_passes(kubectl_is_let_in)
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert as_we_are(file).endswith("#jo")

    file = kubeconfig(plane, tmp_path, issuer.user(-60))
    with pytest.raises(LoginError, match=r"has expired.*cannot run kubectl"):
        as_we_are(file)

    monkeypatch.setenv("PATH", f"{install()}{os.pathsep}{path}")
    for renews_first in (lambda: as_we_are(file), kubectl_is_let_in, lambda: as_we_are(file)):
        expire = f"--auth-provider-arg=id-token={issuer.id_token(-60)}"
        tool("kubectl", "config", "set-credentials", "test", expire, kubeconfig=file)
        renews_first()
        assert as_we_are(file).endswith("#jo")
        kubectl_is_let_in()

    with pytest.raises(LoginError, match=r"has expired.*invalid_grant"):
        as_we_are(kubeconfig(plane, tmp_path, issuer.user(-60, refresh_token="used")))
