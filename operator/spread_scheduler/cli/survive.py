"""The `survive` command."""

import click

from spread_scheduler.cli.options import Options, level_option, with_options


@click.command(
    epilog="""\b
Examples:
  spread-scheduler survive -A
  spread-scheduler survive -n shop --fail-on quorum
  spread-scheduler survive -n shop deploy/web --level host
  spread-scheduler survive -f cluster.json --level example.com/rack -o json"""
)
@click.argument("names", nargs=-1, metavar="[KIND/NAME]...")
@click.option(
    "--fail-on",
    type=click.Choice(["down", "quorum", "budget", "room"]),
    help="Exit with 1 if a workload gets this verdict, or one that is listed before it.",
)
@level_option("The node label whose domains fail. By default the first level that has two.")
@with_options
def survive(
    options: Options, names: tuple[str, ...], fail_on: str | None, level: str | None
) -> None:
    """Simulate an outage of each zone, and give each workload a verdict.

    That is down, quorum lost, budget broken, no room to refill, or survives. It counts the Ready
    replicas that are left against those that are wanted. Nothing is written to the cluster.
    """
    from spread_scheduler.cli import survive_view

    survive_view.answer(options, names, level, fail_on)
