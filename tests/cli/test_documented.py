"""The commands in the docs run as written, and their output is real."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.commands import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_EXAMPLES = re.compile(r"spread-scheduler (explain|report|simulate|survive)\b.* examples/")


def documented():
    """Each command, with the output that follows it if it is shown after a prompt."""
    for page in PAGES:
        for block in re.findall(r"```\w*\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            block = block.replace("\\\n", "")
            if block.startswith("$ "):
                steps = [step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", block)]
            else:
                steps = [(line, "") for line in block.splitlines()]
            yield from (step for step in steps if ON_EXAMPLES.search(step[0]))


def test_each_command_is_shown_on_the_example():
    shown = {ON_EXAMPLES.search(command)[1] for command, _ in documented()}
    assert shown == {"explain", "report", "simulate", "survive"}


@pytest.mark.parametrize(("command", "output"), dict(documented()).items(), ids=lambda s: s[17:60])
def test_a_documented_command_runs_as_written(command, output):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        command.replace(".venv/bin/", ""),
        shell=True,
        cwd=ROOT,
        env=os.environ | {"PATH": path, "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert result.returncode == bool(re.search("--max-skew|--fail-on", command)), result.stderr
    assert result.stdout.strip()
    assert not output.strip() or result.stdout.split() == output.split()
