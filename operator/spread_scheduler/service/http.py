"""/healthz, /readyz and /metrics. They are served from the scheduler's own loop, on purpose."""

from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

# What is wrong, or nothing.
Probe = Callable[[], str]


class CannotListen(Exception):
    pass


def _answer(probe: Probe) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        trouble = probe()
        return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ok'}\n")

    return handle


async def serve(
    host: str, port: int, health: Probe, readiness: Probe, registry: CollectorRegistry
) -> web.AppRunner:
    async def metrics(request: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_LATEST}
        return web.Response(body=generate_latest(registry), headers=headers)

    app = web.Application()
    app.router.add_get("/healthz", _answer(health))
    app.router.add_get("/readyz", _answer(readiness))
    app.router.add_get("/metrics", metrics)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host or None, port).start()
    except OSError as error:
        await runner.cleanup()
        raise CannotListen(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return runner
