"""The released programs, commands, flags and exit statuses."""

import os
import signal
import subprocess
from importlib.metadata import distribution

import click
import pytest

from spread_scheduler.cli.main import main
from tests.cli.commands import PROGRAM, invoke
from tests.released.recording import INPUTS, assert_kept, recorded

COMMANDS = recorded("commands")


def parameters(command, context):
    """What each spelling of each flag takes, and how many arguments the command does."""
    found = {}
    for parameter in command.get_params(context):
        if isinstance(parameter, click.Argument):
            found["arguments"] = "any number" if parameter.nargs == -1 else parameter.nargs
            continue
        takes = "nothing" if parameter.is_flag else "values" if parameter.multiple else "a value"
        long = max(parameter.opts, key=len)
        for name in parameter.opts:
            found[name] = takes if name == long else long
    return found


@pytest.mark.parametrize("name", COMMANDS["flags"])
def test_flags(name):
    context = click.Context(main, **main.context_settings)
    command = main if name == "spread-scheduler" else main.get_command(context, name)

    assert command, f"the command {name} is gone"
    assert_kept(COMMANDS["flags"][name], parameters(command, context))
    assert [one.name for one in command.params if one.required] == []


@pytest.mark.parametrize("program", ["spread-scheduler", "kubectl-spread"])
def test_programs(program):
    assert distribution("spread-scheduler").entry_points[program].load() is main


@pytest.mark.parametrize(("line", "status"), COMMANDS["exit statuses"].items())
def test_exit_statuses(line, status, monkeypatch):
    monkeypatch.chdir(INPUTS)
    assert invoke(*line.split()).exit_code == status


def test_ctrl_c_exits_with_130():
    with subprocess.Popen([*PROGRAM, "report", "-f", "-"], stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so the command is reading once this returns.
        process.stdin.write(b"\n" * 2**21)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_a_closed_pipe_exits_with_141():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        done = subprocess.run([*PROGRAM, "report", "-f", INPUTS / "cluster"], stdout=closed)
    # A shell shows death by a signal as 128 plus its number.
    assert done.returncode in (141, -signal.SIGPIPE)
