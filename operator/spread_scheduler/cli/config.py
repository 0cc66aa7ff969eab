"""The settings file."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from spread_scheduler.model.settings import Settings


class BadInput(click.ClickException):
    exit_code = 2


def load_settings(file: Path | None) -> "Settings":
    import yaml

    from spread_scheduler.model.settings import parse_settings

    try:
        return parse_settings(yaml.safe_load(file.read_bytes()) if file else None)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise BadInput(f"{file}: {' '.join(str(error).split())}") from None
