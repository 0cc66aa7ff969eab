"""/metrics with the series that name workloads. As in controller-runtime, it is served over TLS to
a caller whose bearer token the API server accepts, and allows to `get` that path."""

import asyncio
import re
from datetime import UTC, datetime
from http import HTTPStatus

import msgspec
from aiohttp import web
from prometheus_client import CollectorRegistry

from spread_scheduler.kube.client import ApiError, Client, NoReply
from spread_scheduler.service.access import Access
from spread_scheduler.service.certificates import Certificate, CertificateFiles, TlsOptions
from spread_scheduler.service.http import scrape
from spread_scheduler.service.http_server import HttpServer, Limits

# These handshakes take their time from the scheduler's own loop.
LIMITS = Limits(connections=64, new_a_second=50, grace=1.0)

_BEARER = re.compile(r"(?i:bearer) +([!-~]+)")
_REFUSALS = {
    HTTPStatus.UNAUTHORIZED: "send a bearer token that the API server accepts",
    HTTPStatus.FORBIDDEN: "this needs the permission to get the nonResourceURL /metrics",
}


class _Unverifiable(Certificate):
    """Nobody is told to trust it, so it only encrypts, and has no need to expire."""

    async def keep_current(self) -> None:
        from spread_scheduler.service.key_pair import issue  # a large import

        ever = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
        with issue(frozenset(["localhost"]), *ever).as_file() as file:
            self.load(file, file)
        await asyncio.Event().wait()


class NamedMetrics:
    def __init__(self, options: TlsOptions, client: Client, *registries: CollectorRegistry) -> None:
        """Raises CannotListen."""
        self._address, folder = options
        self.certificate = CertificateFiles(folder, "metrics") if folder else _Unverifiable()
        self._access = Access(client)
        self._scrape = scrape(*registries)

    async def serve(self) -> None:
        server = HttpServer({"GET /metrics": self._handle}, LIMITS, self.certificate.tls)
        await server.serve(self._address.listen())

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        bearer = _BEARER.fullmatch(request.headers.get("Authorization", ""))
        try:
            status = await self._access.of(bearer[1]) if bearer else HTTPStatus.UNAUTHORIZED
        except (ApiError, NoReply, msgspec.DecodeError):  # the client logs a missing permission
            return web.Response(status=503, text="the API server did not review the token\n")
        if status in _REFUSALS:
            return web.Response(status=status, text=f"{_REFUSALS[status]}\n")
        return await self._scrape(request)
