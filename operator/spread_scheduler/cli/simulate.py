"""The `simulate` command."""

from typing import Any

import click

from spread_scheduler.cli.options import Files, Options, level_option, with_options


@click.command(
    epilog="""\b
Examples:
  spread-scheduler simulate --drain node-7
  spread-scheduler simulate --cordon topology.kubernetes.io/zone=eu-west-1a
  spread-scheduler simulate --fail-zone eu-west-1a
  spread-scheduler simulate --rebalance
  spread-scheduler simulate -n shop --scale deploy/web=20
  spread-scheduler simulate -n shop --restart deploy/web --config settings.yaml
  helm template ./chart | spread-scheduler simulate --apply - --max-skew 1 --max-pending 0"""
)
@click.option("--apply", type=Files(), multiple=True, help="Apply a file, a folder or -.")
@click.option("--scale", multiple=True, metavar="KIND/NAME=N", help="Set a workload's replicas.")
@click.option("--restart", multiple=True, metavar="KIND/NAME", help="Roll a workload out again.")
@click.option(
    "--cordon",
    multiple=True,
    metavar="NODE|KEY=VALUE",
    help="Drain nodes as with rebalance.drains: each replacement starts first, if it can.",
)
@click.option(
    "--drain",
    multiple=True,
    metavar="NODE|KEY=VALUE",
    help="Drain nodes: their pods are evicted first.",
)
@click.option("--lose-zone", multiple=True, metavar="ZONE", help="Delete a zone's nodes and pods.")
@click.option(
    "--fail-zone", multiple=True, metavar="ZONE", help="An outage: the nodes stay, unreachable."
)
@click.option("--rebalance", is_flag=True, help="Make the moves that rebalancing would.")
@click.option(
    "--max-skew",
    type=click.IntRange(min=0),
    metavar="N",
    help="Exit with 1 if a workload that is changed or named ends with a skew above N.",
)
@click.option(
    "--max-pending",
    type=click.IntRange(min=0),
    metavar="N",
    help="Exit with 1 if more than N pods are left Pending.",
)
@level_option("The node label to go by. By default the first level that has two domains.")
@with_options
def simulate(options: Options, **flags: Any) -> None:
    """Show what a change would do, without making it.

    Each change can be repeated. They are made in the order below, with the scheduler's own
    decision code. -n only says where names are: the answer covers every namespace.
    """
    from spread_scheduler.cli import simulate_view

    simulate_view.answer(options, simulate_view.Flags(**flags))
