"""The `run` command."""

import os
from pathlib import Path

import click

from spread_scheduler.cli.config import BadInput, load_settings


def _address(text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise BadInput(f"--http-address cannot be {text!r}; allowed: HOST:PORT, [IPV6]:PORT")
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
def run(
    kubeconfig: Path | None,
    context: str | None,
    config: Path | None,
    no_leader_elect: bool,
    http_address: str | None,
) -> None:
    """Schedule the pods that name this scheduler, until stopped."""
    settings = load_settings(config)
    address = None if http_address is None else _address(http_address)

    # numpy would start a thread for each of the machine's cores, and we multiply no matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    import uvloop

    from spread_scheduler.kube.client import LoginError, connect
    from spread_scheduler.service.http import CannotListen
    from spread_scheduler.service.logs import configure_logs
    from spread_scheduler.service.server import Server

    async def operate() -> bool:
        async with connect(kubeconfig, context) as client:
            return await Server(client, settings, elect=not no_leader_elect).run(address)

    configure_logs()
    try:
        ended_well = uvloop.run(operate())
    except (LoginError, CannotListen) as error:
        raise BadInput(str(error)) from None
    if not ended_well:
        raise SystemExit(1)
