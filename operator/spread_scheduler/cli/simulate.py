"""The `simulate` command."""

import click

from spread_scheduler.cli.options import Files, Options, with_options


@click.command(
    epilog="""\b
Examples:
  spread-scheduler simulate --drain node-7
  spread-scheduler simulate --lose-zone eu-west-1a
  spread-scheduler simulate -n shop --scale deploy/web=20
  spread-scheduler simulate -n shop --restart deploy/web --config settings.yaml
  helm template ./chart | spread-scheduler simulate --apply -"""
)
@click.option("--apply", type=Files(), multiple=True, help="Apply a file, a folder or -.")
@click.option("--scale", multiple=True, metavar="KIND/NAME=N", help="Set a workload's replicas.")
@click.option("--restart", multiple=True, metavar="KIND/NAME", help="Roll a workload out again.")
@click.option("--drain", multiple=True, metavar="NODE", help="Cordon a node and evict its pods.")
@click.option("--lose-zone", multiple=True, metavar="ZONE", help="Remove a zone's nodes and pods.")
@with_options
def simulate(options: Options, **changes: tuple[str, ...]) -> None:
    """Show what a change would do, without making it.

    Each change can be repeated. They are made in the order below, with the scheduler's own
    decision code. -n only says where names are: the answer covers every namespace.
    """
    from spread_scheduler.cli import simulate_view

    simulate_view.answer(options, **changes)
