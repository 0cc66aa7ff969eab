"""A certificate of this replica's own, which it adds to the webhook configuration's caBundle.

The key never leaves the process, so there is no Secret to guard, and the chart renders no
certificate. The bundle holds one for each replica, and loses each once it has expired.

The API server judges the dates, so they come from its clock, whatever this node's says.
"""

import asyncio
from datetime import UTC, datetime, timedelta

import msgspec
import structlog
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from yarl import URL

from spread_scheduler.kube.client import ApiError, Client, NoReply, path
from spread_scheduler.model import api
from spread_scheduler.service.certificates import Certificate
from spread_scheduler.service.key_pair import KeyPair, issue

LIFETIME = timedelta(days=2)  # it is renewed half-way
CLOCK_SKEW = timedelta(hours=1)  # between API servers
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


class SelfSigned(Certificate):
    def __init__(self, client: Client, scheduler_name: str) -> None:
        super().__init__()
        self._client = client
        self._path = path(
            "admissionregistration.k8s.io/v1",
            "mutatingwebhookconfigurations",
            name=f"spread-scheduler.{scheduler_name}",
        )
        self._served: KeyPair | None = None
        self._newest: KeyPair | None = None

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
            finally:
                self.ready = True  # an upgrade goes on without the webhook
            await asyncio.sleep(CHECK_SECONDS)

    async def _publish(self) -> None:
        reply = await self._client.request("GET", self._path, urgent=True)
        configuration = msgspec.json.decode(reply, type=_Configuration)
        hosts = frozenset(webhook.client_config.host for webhook in configuration.webhooks)
        now, pair = self._client.server_time or datetime.now(UTC), self._newest
        if not pair or pair.hosts != hosts or _is_due(pair.certificate, now):
            pair = self._newest = issue(hosts, now - CLOCK_SKEW, now + LIFETIME)

        changes = [
            {"name": webhook.name, "clientConfig": {"caBundle": bundle}}
            for webhook in configuration.webhooks
            if (bundle := bundle_with(pair.certificate, webhook.client_config.ca_bundle, now))
        ]
        if changes:
            version = {"resourceVersion": configuration.metadata.resource_version}
            body = {"metadata": version, "webhooks": changes}
            await self._client.patch(self._path, body, urgent=True)
        if pair is not self._served:
            await asyncio.sleep(SPREAD_SECONDS if self._served else 0)
            with pair.as_file() as file:
                self.load(file, file)
            self._served = pair
            log.info("webhook certificate published", expires=str(_expiry(pair.certificate)))


def _expiry(certificate: x509.Certificate) -> datetime:
    return certificate.not_valid_after_utc


def _is_due(certificate: x509.Certificate, now: datetime) -> bool:
    """Half-way through its life, or at once if the clock has been set back past its start."""
    return not certificate.not_valid_before_utc <= now < _expiry(certificate) - LIFETIME / 2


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
