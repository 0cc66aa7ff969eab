"""One log on stderr for us and our libraries: JSON lines, or readable ones on a terminal."""

import logging
import os
import re
import sys

import msgspec
import structlog
from structlog.typing import EventDict, Processor

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def configure_logs(level: str = "info") -> None:
    """At "debug", our libraries' informational lines are shown too."""
    on_terminal = sys.stderr.isatty()
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.format_exc_info,
    ]
    if on_terminal:
        processors += [
            structlog.processors.TimeStamper(fmt="%H:%M:%S", utc=False),
            _escape_control_characters,
            structlog.dev.ConsoleRenderer(
                colors=not os.environ.get("NO_COLOR"),
                exception_formatter=structlog.dev.plain_traceback,
                pad_event_to=16,
                sort_keys=False,
            ),
        ]
    else:
        processors += [structlog.processors.TimeStamper(fmt="iso"), _json_line]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
    )
    of_libraries = logging.INFO if level == "debug" else logging.WARNING
    logging.basicConfig(level=of_libraries, handlers=[_LibraryHandler()], force=True)
    logging.captureWarnings(True)


class _Stderr:
    def write(self, line: str) -> None:
        # One write, or lines from kopf's thread would run into ours.
        sys.stderr.write(line + "\n")

    debug = info = warning = error = critical = exception = write


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING
        level = logging.DEBUG if record.levelno < logging.WARNING else level
        structlog.get_logger().log(
            level, record.getMessage(), logger=record.name, exc_info=record.exc_info
        )


# numpy's scalars and arrays know their plain form.
_encoder = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)


def _json_line(_logger: object, _level: str, fields: EventDict) -> str:
    return _encoder.encode(fields).decode()


def _escape_control_characters(_logger: object, _level: str, fields: EventDict) -> EventDict:
    """Names and messages come from the cluster's users, who must not drive our terminal."""
    for key, value in fields.items():
        if isinstance(value, str):
            lines = value.split("\n") if key == "exception" else [value]
            fields[key] = "\n".join(_CONTROL.sub(_escaped, line) for line in lines)
    return fields


def _escaped(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
