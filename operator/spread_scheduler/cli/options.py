"""The flags that `explain`, `report`, `simulate` and `survive` share with kubectl."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from spread_scheduler.cli.config import BadInput
from spread_scheduler.cli.text import warn


@dataclass(frozen=True)
class Options:
    namespace: str | None
    all_namespaces: bool
    selector: str
    filename: tuple[str, ...]
    recursive: bool
    kubeconfig: Path | None
    context: str | None
    config: Path | None
    output: str | None


def _without_sign(value: str) -> str:
    """kubectl takes `-n=shop`, where click would leave the sign in the value."""
    return value.removeprefix("=")


class _Format(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(_without_sign(value), param, ctx)


class Files(click.Path):
    """Completed by the shell, and checked when read, so that a mistake gets one line."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return _without_sign(value)


_PATH = click.Path(path_type=Path, readable=False)
_FLAGS = (
    click.option(
        "-n",
        "--namespace",
        type=_without_sign,
        metavar="NAME",
        help="By default the context's, or all of those in the files.",
    ),
    click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace."),
    click.option(
        "-l",
        "--selector",
        type=_without_sign,
        default="",
        metavar="LABELS",
        help="Select by pods' labels, as in app=web,tier!=cache.",
    ),
    click.option(
        "-f",
        "--filename",
        type=Files(),
        multiple=True,
        help="Read the cluster from files, folders, archives or - for standard input.",
    ),
    click.option("-R", "--recursive", is_flag=True, help="Read folders within folders too."),
    click.option("--kubeconfig", type=_PATH, help="The kubeconfig file to use."),
    click.option("--context", metavar="NAME", help="The kubeconfig's context to use."),
    click.option(
        "--config", type=_PATH, help="A settings file, in place of the running scheduler's."
    ),
)


def level_option(help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--level", metavar="KEY", help=f"{help_text} Also: zone, host.")


def with_options(
    command: Callable[..., None], formats: tuple[str, ...] = ("json",)
) -> Callable[..., None]:
    """Passes the shared flags as one argument, and keeps the status 1 for a gate that failed."""

    def answer(given: dict[str, Any]) -> None:
        from spread_scheduler.manifests import documents

        options = Options(**{field.name: given.pop(field.name) for field in fields(Options)})
        if options.filename and (options.kubeconfig or options.context):
            raise BadInput("-f reads files in place of a cluster; drop --kubeconfig and --context")
        try:
            command(options, **given)
        except documents.BadInput as error:
            raise BadInput(str(error)) from None

    @wraps(command)
    def call(**given: Any) -> None:
        try:
            answer(given)
        except KeyboardInterrupt:
            raise SystemExit(130) from None
        except BadInput as error:
            warn(f"Error: {error.message}")
            raise SystemExit(error.exit_code) from None
        except Exception:
            for line in traceback.format_exc().splitlines():
                warn(line)
            warn("Error: there is no answer, because of the failure above.")
            raise SystemExit(BadInput.exit_code) from None

    decorated: Callable[..., None] = call
    output = click.option("-o", "--output", type=_Format(formats), help="In place of a table.")
    for flag in reversed((*_FLAGS, output)):
        decorated = flag(decorated)
    return decorated
