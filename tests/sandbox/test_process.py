import os
import select
import signal
import subprocess
import sys

import pytest

from spread_scheduler.sandbox.errors import SandboxError
from spread_scheduler.sandbox.process import Process

PARENT = """
import sys, time
from pathlib import Path
from spread_scheduler.sandbox.process import Process

child = Process(["/bin/sh", "-c", "exec >$0; sleep 600 & echo up; wait", sys.argv[1]],
                Path(sys.argv[2]))
if input() == "pause":
    child.pause()
print(flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("order", [b"run\n", b"pause\n"])
def test_a_child_and_its_own_children_end_when_the_parent_is_killed(tmp_path, order):
    os.mkfifo(tmp_path / "alive")
    command = [sys.executable, "-c", PARENT, tmp_path / "alive", tmp_path / "log"]
    with (
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as parent,
        (tmp_path / "alive").open("rb", buffering=0) as alive,
    ):
        assert alive.readline() == b"up\n"
        parent.stdin.write(order)
        parent.stdout.readline()

        parent.send_signal(signal.SIGKILL)

        # The pipe ends only when every process that holds it has.
        assert select.select([alive], [], [], 60)[0]
        assert alive.read() == b""


def test_a_child_that_fails_is_reported_with_its_last_words(tmp_path):
    with Process(["/bin/sh", "-c", "echo no disk >&2; exit 3"], tmp_path / "etcd.log") as process:
        process.wait()
        with pytest.raises(SandboxError, match="etcd exited with 3:\nno disk"):
            process.require_running()
