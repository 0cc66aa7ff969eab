"""The `survive` command."""

import click

from spread_scheduler.cli.options import Options, level_option, with_options


@click.command(
    epilog="""\b
Examples:
  spread-scheduler survive -A
  spread-scheduler survive -n shop deploy/web --level host
  spread-scheduler survive -f cluster.json --level example.com/rack -o json"""
)
@click.argument("names", nargs=-1, metavar="[KIND/NAME]...")
@level_option("The node label whose domains fail. By default the first level that has two.")
@with_options
def survive(options: Options, names: tuple[str, ...], level: str | None) -> None:
    """Simulate an outage of each zone, and show each workload's worst.

    That is the share of its Ready pods lost at once, the replicas that would find no room or not
    be replaced, and the disruption budgets that would be broken. Nothing is written to the cluster.
    """
    from spread_scheduler.cli import survive_view

    survive_view.answer(options, names, level)
