"""A certificate of this replica's own, which it adds to the webhook configuration's caBundle.

The key never leaves the process, so there is no Secret to guard, and the chart renders no
certificate. The bundle holds one for each replica, and loses each once it has expired.
"""

import asyncio
import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec
import structlog
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from yarl import URL

from spread_scheduler.kube.client import ApiError, Client, NoReply, path
from spread_scheduler.model import api
from spread_scheduler.service.certificates import Certificate

LIFETIME = timedelta(days=2)  # it is renewed half-way
CLOCK_SKEW = timedelta(hours=1)
CHECK_SECONDS = 5.0
# For every API server to see a renewed certificate in the bundle, before it is served.
SPREAD_SECONDS = 5.0
# Replicas that crash and restart must not grow the bundle without end.
MOST_IN_BUNDLE = 64

log = structlog.get_logger()


class _Service(api.Wire):
    name: str
    namespace: str


class _ClientConfig(api.Wire):
    service: _Service | None = None
    url: str = ""
    ca_bundle: bytes = b""

    @property
    def host(self) -> str:
        """The name that the API server expects in the certificate."""
        if self.service:
            return f"{self.service.name}.{self.service.namespace}.svc"
        return URL(self.url).raw_host or ""


class _Webhook(api.Wire):
    name: str
    client_config: _ClientConfig


class _Configuration(api.Object):
    webhooks: tuple[_Webhook, ...] = ()


class _Pair(NamedTuple):
    hosts: frozenset[str]
    certificate: x509.Certificate
    key: bytes


class SelfSigned(Certificate):
    def __init__(self, client: Client, scheduler_name: str) -> None:
        super().__init__()
        self._client = client
        self._path = path(
            "admissionregistration.k8s.io/v1",
            "mutatingwebhookconfigurations",
            name=f"spread-scheduler.{scheduler_name}",
        )
        self._served: _Pair | None = None
        self._newest: _Pair | None = None

    async def keep_current(self) -> None:
        reported = ""
        while True:
            try:
                await self._publish()
                reported = ""
            except (ApiError, NoReply, msgspec.DecodeError, ValueError) as error:
                if isinstance(error, ApiError) and error.status == 409:  # another replica wrote
                    continue
                if str(error) != reported:
                    reported = str(error)
                    log.warning("webhook certificate not published", error=reported)
            self.ready = True  # scheduling goes on without the webhook
            await asyncio.sleep(CHECK_SECONDS)

    async def _publish(self) -> None:
        reply = await self._client.request("GET", self._path, urgent=True)
        configuration = msgspec.json.decode(reply, type=_Configuration)
        hosts = frozenset(webhook.client_config.host for webhook in configuration.webhooks)
        now, pair = datetime.now(UTC), self._newest
        if not pair or pair.hosts != hosts or _expiry(pair.certificate) - now < LIFETIME / 2:
            pair = self._newest = _issue(hosts, now)

        changes = [
            {"name": webhook.name, "clientConfig": {"caBundle": bundle}}
            for webhook in configuration.webhooks
            if (bundle := bundle_with(pair.certificate, webhook.client_config.ca_bundle, now))
        ]
        if changes:
            version = {"resourceVersion": configuration.metadata.resource_version}
            await self._client.request(
                "PATCH",
                self._path,
                body={"metadata": version, "webhooks": changes},
                content_type="application/strategic-merge-patch+json",
                urgent=True,
            )
        if pair is not self._served:
            await asyncio.sleep(SPREAD_SECONDS if self._served else 0)
            with _in_memory(pair.certificate.public_bytes(Encoding.PEM) + pair.key) as file:
                self.load(file, file)
            self._served = pair
            log.info("webhook certificate published", expires=str(_expiry(pair.certificate)))


def _expiry(certificate: x509.Certificate) -> datetime:
    return certificate.not_valid_after_utc


def bundle_with(ours: x509.Certificate, bundle: bytes, now: datetime) -> bytes | None:
    """The bundle with our certificate added, or None if it is there."""
    try:
        trusted = x509.load_pem_x509_certificates(bundle)
    except ValueError:  # it is empty at first
        trusted = []
    if ours in trusted:
        return None
    valid = sorted((each for each in trusted if _expiry(each) > now), key=_expiry, reverse=True)
    return b"".join(each.public_bytes(Encoding.PEM) for each in [ours, *valid][:MOST_IN_BUNDLE])


def _issue(hosts: frozenset[str], now: datetime) -> _Pair:
    """The certificate is no authority: it can vouch for these names and nothing else."""
    key, serial = ec.generate_private_key(ec.SECP256R1()), x509.random_serial_number()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"spread-scheduler {serial:x}")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial)
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, hosts)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return _Pair(
        hosts, certificate, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


@contextmanager
def _in_memory(content: bytes) -> Iterator[Path]:
    """Python's ssl reads keys from files only, and the pod's file system is read-only."""
    with os.fdopen(os.memfd_create("webhook"), "wb", buffering=0) as file:
        file.write(content)
        yield Path(f"/proc/self/fd/{file.fileno()}")
