"""A child process that cannot outlive this one.

Each child shares a process group with a shell that waits on a pipe from us. However we end,
SIGKILL included, the pipe closes and the shell kills the group. The group also keeps a terminal's
Ctrl-C from the child, so that we stop things in order.
"""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from spread_scheduler.sandbox.errors import SandboxError

# The kernel hangs up on an orphaned group that has a stopped member.
_GUARD = "trap '' HUP; read -r _; kill -s KILL 0"


class Process:
    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD], stdin=subprocess.PIPE, process_group=0
        )
        self._child = self._launch(command, {**os.environ, **(env or {})})
        self.pid = self._child.pid

    def _launch(
        self, command: Sequence[str | Path], env: dict[str, str]
    ) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as output:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                process_group=self._guard.pid,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def returncode(self) -> int | None:
        """None while it runs."""
        return self._child.poll()

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def require_running(self) -> None:
        if self.returncode is not None:
            last_lines = "\n".join(self.output().splitlines()[-10:])
            raise SandboxError(f"{self.log.stem} exited with {self.returncode}:\n{last_lines}")

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def pause(self) -> None:
        self.signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.signal(signal.SIGCONT)

    def wait(self, timeout: float = 60) -> int:
        return self._child.wait(timeout)

    def stop(self, timeout: float = 60) -> int:
        """Sends SIGTERM and returns the exit status."""
        self.signal(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
        self._guard.communicate()
