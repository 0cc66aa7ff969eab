"""The `run` command."""

import gc
import os
from pathlib import Path

import click

from spread_scheduler.cli.config import BadInput, load_settings


def _address(flag: str, text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise BadInput(f"{flag} cannot be {text!r}; allowed: HOST:PORT, [IPV6]:PORT")
    return host.removeprefix("[").removesuffix("]"), int(port)


def _tls_address(use: str, text: str | None, certs: Path | None) -> tuple[str, int] | None:
    address = _address(f"--{use}-address", text)
    if certs and not address:
        raise BadInput(f"--{use}-certs needs --{use}-address")
    if address and not certs and not hasattr(os, "memfd_create"):
        raise BadInput(f"--{use}-address needs --{use}-certs on systems other than Linux")
    return address


@click.command(
    epilog="""\b
Examples:
  spread-scheduler run
  spread-scheduler run --kubeconfig ~/.kube/staging --http-address 127.0.0.1:8080"""
)
@click.option("--kubeconfig", type=click.Path(path_type=Path), help="The kubeconfig file to use.")
@click.option("--context", help="The kubeconfig's context to use.")
@click.option("--config", type=click.Path(path_type=Path), help="A settings file.")
@click.option("--no-leader-elect", is_flag=True, help="Take no Lease. Safe with one replica only.")
@click.option(
    "--http-address",
    metavar="HOST:PORT",
    help="Serve /healthz, /readyz, and /metrics without the series that name workloads.",
)
@click.option(
    "--metrics-address",
    metavar="HOST:PORT",
    help="Serve all of /metrics over TLS, to callers whom the API server authorises.",
)
@click.option(
    "--metrics-certs",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder with that port's tls.crt and tls.key. Default: make a pair.",
)
@click.option("--webhook-address", metavar="HOST:PORT", help="Serve the admission webhook.")
@click.option(
    "--webhook-certs",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder with the webhook's tls.crt and tls.key. Default: make a pair.",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="The least severe lines to log. Default: info.",
)
def run(
    kubeconfig: Path | None,
    context: str | None,
    config: Path | None,
    no_leader_elect: bool,
    http_address: str | None,
    metrics_address: str | None,
    metrics_certs: Path | None,
    webhook_address: str | None,
    webhook_certs: Path | None,
    log_level: str,
) -> None:
    """Schedule the pods that name this scheduler, until stopped."""
    settings = load_settings(config)
    # The commands that only read accept these names, to judge that scheduler's pods by our rules.
    if settings.scheduler_name in ("default-scheduler", "kube-scheduler"):
        raise BadInput(
            f"{config}: schedulerName cannot be {settings.scheduler_name}: kube-scheduler uses "
            "that name for its pods or its Lease"
        )
    health_at = _address("--http-address", http_address)
    metrics_at = _tls_address("metrics", metrics_address, metrics_certs)
    webhook_at = _tls_address("webhook", webhook_address, webhook_certs)

    # numpy would start a thread for each of the machine's cores, and we multiply no matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and the cache leave no cycles, so looking for them after every few objects is wasted.
    gc.set_threshold(20_000, 20, 20)

    import asyncio

    from spread_scheduler.kube.client import LoginError, connect
    from spread_scheduler.service.certificates import TlsOptions
    from spread_scheduler.service.event_loop import EventLoop
    from spread_scheduler.service.http_server import Address, CannotListen
    from spread_scheduler.service.logs import configure_logs
    from spread_scheduler.service.server import Server

    address = Address(*health_at) if health_at else None
    metrics = TlsOptions(Address(*metrics_at), metrics_certs) if metrics_at else None
    webhook = TlsOptions(Address(*webhook_at), webhook_certs) if webhook_at else None

    async def operate() -> bool:
        async with connect(kubeconfig, context) as client:
            server = Server(client, settings, not no_leader_elect, webhook, metrics)
            return await server.run(address)

    configure_logs(log_level)
    try:
        with asyncio.Runner(loop_factory=EventLoop) as runner:
            ended_well = runner.run(operate())
    except (LoginError, CannotListen) as error:
        raise BadInput(str(error)) from None
    if not ended_well:
        raise SystemExit(1)
