"""The settings file."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from spread_scheduler.cli.text import printable

if TYPE_CHECKING:
    from spread_scheduler.model.settings import Settings


class BadInput(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def load_settings(file: Path | None) -> "Settings":
    from spread_scheduler.manifests import documents
    from spread_scheduler.model.settings import parse_settings

    if file is None:
        return parse_settings(None)
    try:
        with file.open("rb") as stream:
            found = documents.parse(stream.read(documents.MAX_YAML_BYTES + 1))
        if len(found) > 1:
            raise ValueError(f"the settings must be one document, not {len(found)}")
        return parse_settings(found[0] if found else None)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    except (ValueError, documents.BadInput) as error:
        raise BadInput(f"{file}: {error}") from None
