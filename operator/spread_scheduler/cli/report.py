"""The `report` command."""

from functools import partial

import click

from spread_scheduler.cli.options import Options, level_option, with_options


@click.command(
    epilog="""\b
Examples:
  spread-scheduler report -A
  spread-scheduler report -A -o html > report.html
  spread-scheduler report -n shop deploy/web
  spread-scheduler report -l tier=frontend --max-skew 1
  kubectl get nodes,pods -A -o json | spread-scheduler report -f -"""
)
@click.argument("names", nargs=-1, metavar="[KIND/NAME]...")
@click.option(
    "--max-skew",
    type=click.IntRange(min=0),
    metavar="N",
    help="Exit with 1 if a workload's skew is above N.",
)
@level_option("The node label to go by. By default the first level that has two domains.")
@partial(with_options, formats=("json", "html"))
def report(
    options: Options, names: tuple[str, ...], max_skew: int | None, level: str | None
) -> None:
    """Show each workload's replicas per zone or other domain, worst first.

    For each uneven one it gives a remedy that works in a simulation. Works on the pods of any
    scheduler, and needs only the permission to list nodes and pods. With -o html it writes a page
    that also has the verdicts of `survive`.
    """
    if options.output == "html":
        from spread_scheduler.cli.page.view import answer
    else:
        from spread_scheduler.cli.report_view import answer

    answer(options, names, max_skew, level)
