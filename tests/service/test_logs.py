import json
import os
import pty
import subprocess
import sys

PROGRAM = r"""
import logging, numpy, structlog
from spread_scheduler.service.logs import configure_logs
configure_logs()
log = structlog.get_logger()
log.debug("hidden")
log.info("scheduled", pod="default/web", note="a\nb\x1b[2J", siblings={"a": numpy.int64(2)})
logging.getLogger("kopf").info("hidden")
try:
    raise ValueError("bad\x1b[2J")
except ValueError:
    logging.getLogger("kopf").exception("%d%% failed", 100)
"""


def run(stderr, **env):
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.run(command, stderr=stderr, env=os.environ | env, check=True, text=True)


def on_a_terminal(**env):
    screen, terminal = pty.openpty()
    try:
        run(terminal, **env)
        return os.read(screen, 65536).decode()
    finally:
        os.close(screen)
        os.close(terminal)


def test_ours_and_the_libraries_entries_are_one_json_line_each():
    ours, kopfs = map(json.loads, run(subprocess.PIPE).stderr.splitlines())
    assert ours.pop("timestamp").endswith("Z")
    assert ours == {
        "event": "scheduled",
        "level": "info",
        "pod": "default/web",
        "note": "a\nb\x1b[2J",
        "siblings": {"a": 2},
    }
    assert (kopfs["event"], kopfs["level"], kopfs["logger"]) == ("100% failed", "error", "kopf")
    assert "ValueError: bad" in kopfs["exception"]


def test_a_terminal_gets_readable_lines_that_cannot_drive_it():
    shown = on_a_terminal(NO_COLOR="1")
    assert r"pod=default/web note=a\nb\x1b[2J" in shown
    assert "\x1b" not in shown


def test_a_terminal_gets_colour_by_default():
    assert "\x1b[0m" in on_a_terminal(NO_COLOR="")
