"""The source still has a log call for each released event that takes a fault to provoke.

This shows the name, level and fields of a call, not that it is reached. If a call's fields are no
longer written out as keywords, provoke its event in tests/cluster/test_released.py instead.
"""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.released.recording import assert_kept, recorded

LEVELS = {"info": "info", "warning": "warning", "error": "error", "exception": "error"}


@cache
def log_calls():
    found = []
    for file in Path(find_spec("spread_scheduler").origin).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_bytes())):
            match call:
                case ast.Call(ast.Attribute(attr=method), [ast.Constant(event)]) if (
                    method in LEVELS
                ):
                    fields = [keyword.arg for keyword in call.keywords]
                    found.append({"event": event, "level": LEVELS[method], "fields": fields})
    return found


@pytest.mark.parametrize("line", recorded("service")["rare log events"], ids=lambda x: x["event"])
def test_rare_log_events(line):
    calls = [call for call in log_calls() if call["event"] == line["event"]]

    assert calls, f"nothing logs {line['event']!r}"
    for call in calls:
        assert_kept(line, call)
