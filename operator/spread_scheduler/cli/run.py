"""The `run` command."""

import os
from pathlib import Path

import click

from spread_scheduler.cli.config import BadInput, load_settings


def _address(flag: str, text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise BadInput(f"{flag} cannot be {text!r}; allowed: HOST:PORT, [IPV6]:PORT")
    return host.removeprefix("[").removesuffix("]"), int(port)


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
@click.option("--http-address", metavar="HOST:PORT", help="Serve /healthz, /readyz and /metrics.")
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
    address = None if http_address is None else _address("--http-address", http_address)
    listen = None if webhook_address is None else _address("--webhook-address", webhook_address)
    if webhook_certs and not listen:
        raise BadInput("--webhook-certs needs --webhook-address")

    # numpy would start a thread for each of the machine's cores, and we multiply no matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    import asyncio

    from spread_scheduler.kube.client import LoginError, connect
    from spread_scheduler.service.event_loop import EventLoop
    from spread_scheduler.service.http import CannotListen
    from spread_scheduler.service.logs import configure_logs
    from spread_scheduler.service.server import Server
    from spread_scheduler.service.webhook.listener import WebhookOptions

    webhook = WebhookOptions(*listen, webhook_certs) if listen else None

    async def operate() -> bool:
        async with connect(kubeconfig, context) as client:
            return await Server(client, settings, not no_leader_elect, webhook).run(address)

    configure_logs(log_level)
    try:
        with asyncio.Runner(loop_factory=EventLoop) as runner:
            ended_well = runner.run(operate())
    except (LoginError, CannotListen) as error:
        raise BadInput(str(error)) from None
    if not ended_well:
        raise SystemExit(1)
