"""The entry point. Commands import what is heavy only when they run, so that help is quick."""

import click

from spread_scheduler.cli.demo import demo
from spread_scheduler.cli.run import run


@click.group(commands=[run, demo])
@click.version_option(package_name="spread-scheduler")
def main() -> None:
    """A Kubernetes scheduler that keeps every revision evenly spread over zones."""
