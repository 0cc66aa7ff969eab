"""The `explain` command."""

import click

from spread_scheduler.cli.options import Options, with_options


@click.command(
    epilog="""\b
Examples:
  spread-scheduler explain -A
  spread-scheduler explain -n shop web-6d5f7c9b4-x2k8p
  spread-scheduler explain deploy/web -o json
  helm template ./chart | spread-scheduler explain deploy/web -f nodes.yaml -f -"""
)
@click.argument("names", nargs=-1, metavar="[POD | KIND/NAME]...")
@with_options
def explain(options: Options, names: tuple[str, ...]) -> None:
    """Say where a pod would go, or why it fits nowhere.

    With no name, takes every unbound pod. Each is judged alone against the cluster as it stands,
    a bound one as if it had yet to be placed. Nothing is written to the cluster.
    """
    from spread_scheduler.cli import explain_view

    explain_view.answer(options, names)
