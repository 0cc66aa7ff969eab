"""The `clean-up` command."""

from pathlib import Path

import click

from spread_scheduler.cli.config import BadInput
from spread_scheduler.cli.text import printable


@click.command(
    name="clean-up",
    epilog="""\b
Examples:
  spread-scheduler clean-up""",
)
@click.option("--kubeconfig", type=click.Path(path_type=Path), help="The kubeconfig file to use.")
@click.option("--context", help="The kubeconfig's context to use.")
@click.option(
    "--scheduler-name",
    default="spread-scheduler",
    help="Whose pods to see to. Default: spread-scheduler.",
)
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=120,
    metavar="SECONDS",
    help="For how long to try. Default: 120.",
)
def clean_up(
    kubeconfig: Path | None, context: str | None, scheduler_name: str, timeout: int
) -> None:
    """After a removed scheduler, put back detached pods and lift gates.

    `helm uninstall` runs this by itself. It exits with 1 if a pod stays detached or gated.
    """
    import asyncio

    from spread_scheduler.kube.client import ApiError, LoginError, NoReply, connect
    from spread_scheduler.service.clean_up import lift_gates, undo_moves

    async def operate() -> list[str]:
        async with connect(kubeconfig, context) as client:
            gated = await lift_gates(
                client, scheduler_name, lambda p: click.echo(f"Lifted the gate of {p}.")
            )
            detached = await undo_moves(
                client, scheduler_name, timeout, lambda p: click.echo(f"Put back {p}.")
            )
        return [
            *(f"{pod} stays gated: {why}" for pod, why in gated.items()),
            *(f"{pod} stays detached: {why}" for pod, why in detached.items()),
        ]

    try:
        left = asyncio.run(operate())
    except (LoginError, ApiError, NoReply) as error:
        raise BadInput(str(error)) from None
    for line in left:
        click.echo(printable(line), err=True)
    if left:
        raise SystemExit(1)
    click.echo(f"No pod of {scheduler_name} is detached or gated.")
