"""/healthz, /readyz and /metrics. They are served from the scheduler's own loop, on purpose."""

from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from spread_scheduler.service.http_server import Handler, HttpServer, Limits
from spread_scheduler.service.pace import Pace

# The kubelet opens a connection for each probe, which must get through any crowd in time.
LIMITS = Limits(connections=128, new_a_second=1000, grace=0.1)
SCRAPES_SHARE = 0.1  # of the loop's time

# What is wrong, or nothing.
Check = Callable[[], str]


def _answer(check: Check) -> Handler:
    async def handle(request: web.BaseRequest) -> web.Response:
        trouble = check()
        return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ok'}\n")

    return handle


def scrape(*registries: CollectorRegistry) -> Handler:
    pace = Pace(SCRAPES_SHARE)

    async def handle(request: web.BaseRequest) -> web.Response:
        async with pace.turn():
            body = pace.run(lambda: b"".join(map(generate_latest, registries)))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return handle


def health_server(health: Check, readiness: Check, registry: CollectorRegistry) -> HttpServer:
    return HttpServer(
        {
            "GET /healthz": _answer(health),
            "GET /readyz": _answer(readiness),
            "GET /metrics": scrape(registry),
        },
        LIMITS,
    )
