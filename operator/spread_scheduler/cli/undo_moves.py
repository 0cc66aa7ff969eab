"""The `undo-moves` command."""

from pathlib import Path

import click

from spread_scheduler.cli.config import BadInput
from spread_scheduler.cli.text import printable


@click.command(
    name="undo-moves",
    epilog="""\b
Examples:
  spread-scheduler undo-moves""",
)
@click.option("--kubeconfig", type=click.Path(path_type=Path), help="The kubeconfig file to use.")
@click.option("--context", help="The kubeconfig's context to use.")
@click.option(
    "--scheduler-name",
    default="spread-scheduler",
    help="Whose pods to put back. Default: spread-scheduler.",
)
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=120,
    metavar="SECONDS",
    help="For how long to try. Default: 120.",
)
def undo_moves(
    kubeconfig: Path | None, context: str | None, scheduler_name: str, timeout: int
) -> None:
    """Put back the pods that a removed scheduler was moving.

    `helm uninstall` runs this by itself. It exits with 1 if a pod stays detached.
    """
    import asyncio

    from spread_scheduler.kube.client import ApiError, LoginError, NoReply, connect
    from spread_scheduler.service.undo_moves import undo_moves as undo

    async def operate() -> dict[str, str]:
        async with connect(kubeconfig, context) as client:
            return await undo(
                client, scheduler_name, timeout, lambda p: click.echo(f"Put back {p}.")
            )

    try:
        left = asyncio.run(operate())
    except (LoginError, ApiError, NoReply) as error:
        raise BadInput(str(error)) from None
    for pod, why in left.items():
        click.echo(printable(f"{pod} stays detached: {why}"), err=True)
    if left:
        raise SystemExit(1)
    click.echo(f"No pod of {scheduler_name} is detached.")
