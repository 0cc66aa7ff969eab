"""The entry point. Commands import what is heavy only when they run, so that help is quick."""

import click

from spread_scheduler.cli.clean_up import clean_up
from spread_scheduler.cli.demo import demo
from spread_scheduler.cli.explain import explain
from spread_scheduler.cli.report import report
from spread_scheduler.cli.run import run
from spread_scheduler.cli.simulate import simulate
from spread_scheduler.cli.survive import survive


@click.group(
    commands=[run, explain, report, simulate, survive, demo, clean_up],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Examples:
  spread-scheduler report -A
  spread-scheduler explain deploy/web
  spread-scheduler simulate --drain node-7
  spread-scheduler survive -A
  spread-scheduler run""",
)
@click.version_option(package_name="spread-scheduler")
def main() -> None:
    """A Kubernetes scheduler that keeps every revision even over zones, racks and hosts."""
