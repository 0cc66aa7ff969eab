"""POST /assign over HTTPS, on a thread of its own.

On the scheduler's loop a review would wait behind decisions and binds. The intake's kopf operator
is stopped during a backlog, and a second one for admission leaves no margin under a p99 of 20 ms.
"""

import asyncio
import os
import socket
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple, get_args

import uvloop
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter

from spread_scheduler.kube.client import Client
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.certificates import Certificate, CertificateFiles
from spread_scheduler.service.http import CannotListen
from spread_scheduler.service.webhook.availability import Availability
from spread_scheduler.service.webhook.review import Result, choose, read_request, response_to

# The API server takes no request above 3 MiB.
MAX_REVIEW_BYTES = 4 * 2**20
READ_SECONDS = 5.0


class WebhookOptions(NamedTuple):
    host: str
    port: int
    certificates: Path | None  # without it, the replica makes its own


class Webhook:
    def __init__(
        self,
        options: WebhookOptions,
        client: Client,
        scheduler: Scheduler,
        availability: Availability,
        registry: CollectorRegistry,
    ) -> None:
        """Raises CannotListen."""
        self._name = scheduler.settings.scheduler_name
        self._device_classes = scheduler.cluster.device_classes
        self._availability = availability
        self.certificate = _certificate(options.certificates, client, self._name)
        self._socket = _listen(options.host, options.port)
        reviews = Counter(
            "spread_scheduler_admission_reviews",
            "Pods that the webhook was asked about, by what it did.",
            ["result"],
            registry=registry,
        )
        self._reviews = {result: reviews.labels(result) for result in get_args(Result)}

    async def run(self) -> None:
        stop: Future[None] = Future()
        ended: Future[None] = Future()

        def serve() -> None:
            try:
                ended.set_result(uvloop.run(self._serve(stop)))
            except Exception as error:
                ended.set_exception(error)

        threading.Thread(target=serve, name="webhook", daemon=True).start()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self.certificate.keep_current())
                group.create_task(self._availability.review_access())
                await asyncio.shield(asyncio.wrap_future(ended))
        finally:
            stop.set_result(None)
            await asyncio.wait([asyncio.wrap_future(ended)], timeout=2)

    async def _serve(self, stop: Future[None]) -> None:
        app = web.Application(client_max_size=MAX_REVIEW_BYTES)
        app.router.add_post("/assign", self._assign)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket, ssl_context=self.certificate.tls).start()
            await asyncio.wrap_future(stop)
        finally:
            await runner.cleanup()

    async def _assign(self, incoming: web.Request) -> web.Response:
        if (length := incoming.content_length or 0) > MAX_REVIEW_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REVIEW_BYTES, length)
        try:
            async with asyncio.timeout(READ_SECONDS):
                request = read_request(await incoming.read())
        except (TimeoutError, ConnectionError):
            raise web.HTTPRequestTimeout from None
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"not an AdmissionReview: {error}\n") from None
        choice = choose(request, self._name, self._device_classes, self._availability.trouble())
        if choice.is_counted:
            self._reviews[choice.result].inc()
        return web.Response(body=response_to(request, choice), content_type="application/json")


def _certificate(folder: Path | None, client: Client, scheduler_name: str) -> Certificate:
    if folder:
        return CertificateFiles(folder)
    if not hasattr(os, "memfd_create"):
        raise CannotListen("--webhook-address needs --webhook-certs on systems other than Linux")
    from spread_scheduler.service.webhook.self_signed import SelfSigned  # a large import

    return SelfSigned(client, scheduler_name)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise CannotListen(f"cannot listen on {host}:{port}: {error.strerror}") from None
