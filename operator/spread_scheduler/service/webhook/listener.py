"""POST /assign, /gate, /evict and /probe over HTTPS, on a thread of its own.

On the scheduler's loop a review would wait behind decisions and binds. The kopf operator is
stopped during a backlog, and a second one for admission leaves no margin under a p99 of 20 ms.

Reviews still share the interpreter with scheduling, so they get only a share of its time. Large
ones are read and answered one at a time, on one more thread and from a share of their own, so that
they neither fill the memory nor hold up the ordinary ones.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import get_args

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter

from spread_scheduler.kube.client import Client
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.certificates import Certificate, CertificateFiles, TlsOptions
from spread_scheduler.service.event_loop import on_a_thread
from spread_scheduler.service.gatekeeper import Gatekeeper
from spread_scheduler.service.http_server import HttpServer, Limits
from spread_scheduler.service.pace import Pace
from spread_scheduler.service.webhook.evictions import Evictions
from spread_scheduler.service.webhook.gate import answer_gate
from spread_scheduler.service.webhook.probe import answer_probe
from spread_scheduler.service.webhook.review import (
    Request,
    Result,
    choose,
    read_request,
    response_to,
)

# The API server takes no request above 3 MiB.
MAX_REVIEW_BYTES = 4 * 2**20
MAX_REVIEW_VALUES = 100_000  # each takes far more memory and time than the bytes that spell it
LARGE_BYTES = 64 * 2**10
ORDINARY_SHARE, LARGE_SHARE = 0.3, 0.1  # of one core
READ_SECONDS = 5.0
# The API server opens a connection for each review of a burst, and by default waits 2 s.
LIMITS = Limits(connections=256, new_a_second=500, grace=2.0)

Answer = Callable[[Request], bytes | Future[bytes]]  # a future is awaited after its turn


class Reviews:
    """Reads requests, and gives each its turn to be answered."""

    def __init__(self) -> None:
        self._ordinary, self._large = Pace(ORDINARY_SHARE), Pace(LARGE_SHARE)
        self._thread = ThreadPoolExecutor(1, "large-reviews")

    async def handle(self, answer: Answer, incoming: web.BaseRequest) -> web.Response:
        reply = await self._in_its_turn(answer, incoming)
        if isinstance(reply, web.Response):
            return reply
        body = reply if isinstance(reply, bytes) else await asyncio.wrap_future(reply)
        return web.Response(body=body, content_type="application/json")

    async def _in_its_turn(
        self, answer: Answer, incoming: web.BaseRequest
    ) -> web.Response | bytes | Future[bytes]:
        length = incoming.content_length
        if length is not None and length > MAX_REVIEW_BYTES:
            return _too_large()
        try:
            if length is not None and length <= LARGE_BYTES:
                work = partial(_answered, answer, await _read(incoming))
                async with self._ordinary.turn():
                    return self._ordinary.run(work)
            async with self._large.turn():
                work = partial(_answered, answer, await _read(incoming))
                return await asyncio.wrap_future(self._thread.submit(self._large.run, work))
        except web.HTTPRequestEntityTooLarge:
            return _too_large()
        except (OSError, web.RequestPayloadError):
            return web.Response(status=408, text="the body did not arrive\n")


async def _read(incoming: web.BaseRequest) -> bytes:
    async with asyncio.timeout(READ_SECONDS):
        return await incoming.clone(client_max_size=MAX_REVIEW_BYTES).read()


def _too_large() -> web.Response:
    limits = f"{MAX_REVIEW_BYTES:,} bytes and {MAX_REVIEW_VALUES:,} values"
    return web.Response(status=413, text=f"a review may have {limits}\n")


def _answered(answer: Answer, body: bytes) -> web.Response | bytes | Future[bytes]:
    if body.count(b",") + body.count(b"{") > MAX_REVIEW_VALUES:
        return _too_large()
    try:
        request = read_request(body)
    except ValueError as error:
        return web.Response(status=400, text=f"not an AdmissionReview: {error}\n")
    return answer(request)


class Webhook:
    def __init__(
        self,
        options: TlsOptions,
        client: Client,
        scheduler: Scheduler,
        trouble: Callable[[], str],
        evictions: Evictions,
        gatekeeper: Gatekeeper,
        registry: CollectorRegistry,
    ) -> None:
        """`trouble` says why no leader can schedule. Raises CannotListen."""
        self._settings = scheduler.settings
        self._cluster = scheduler.cluster
        self._trouble = trouble
        self._evictions = evictions
        self._gatekeeper = gatekeeper
        self._address = options.address
        self.certificate: Certificate
        if options.certificates:
            self.certificate = CertificateFiles(options.certificates, "webhook")
        else:
            from spread_scheduler.service.webhook.self_signed import SelfSigned  # a large import

            self.certificate = SelfSigned(client, self._settings.scheduler_name)
        reviews = Counter(
            "spread_scheduler_admission_reviews",
            "New pods for this scheduler, by what the webhook first did with each.",
            ["result"],
            registry=registry,
        )
        self._reviews = {result: reviews.labels(result) for result in get_args(Result)}

    async def serve(self) -> None:
        """Raises CannotListen."""
        await on_a_thread("webhook", self._serve, stop_seconds=2)

    async def _serve(self, stop: Future[None]) -> None:
        reviews = Reviews()
        routes = {
            "POST /assign": partial(reviews.handle, self._assign),
            "POST /gate": partial(reviews.handle, self._gate),
            "POST /evict": partial(reviews.handle, self._evictions.answer),
            "POST /probe": partial(reviews.handle, answer_probe),
        }
        server = HttpServer(routes, LIMITS, self.certificate.tls)
        listening = self._address.listen()
        async with asyncio.TaskGroup() as group:
            serving = group.create_task(server.serve(listening))
            await asyncio.shield(asyncio.wrap_future(stop))
            serving.cancel()

    def _gate(self, request: Request) -> bytes:
        def can_be_lifted(namespace: str) -> bool:
            return not self._trouble() and self._gatekeeper.takes_a_pod_in(namespace)

        return answer_gate(self._settings, self._cluster, can_be_lifted, request)

    def _assign(self, request: Request) -> bytes:
        choice = choose(request, self._settings, self._cluster, self._trouble())
        if choice.is_counted:
            self._reviews[choice.result].inc()
        return response_to(request, choice)
