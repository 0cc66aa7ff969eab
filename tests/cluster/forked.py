"""`spread-scheduler run`, forked from a process that has imported it already.

Importing takes a second of CPU, which is more than most tests need for everything else.
"""

import multiprocessing
import os
import subprocess

from spread_scheduler.cli.main import main
from spread_scheduler.sandbox.scheduler import Scheduler

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["pytest", __name__, "spread_scheduler.service.server"])


class ForkedScheduler(Scheduler):
    def _launch(self, command, env):
        self.log.touch()
        arguments = command[command.index("run") :]
        return _Fork(_forks.Process(target=_run, args=(arguments, self.log, self._guard.pid, env)))


def _run(arguments, log, process_group, env):
    os.setpgid(0, process_group)
    os.environ.clear()
    os.environ.update(env)
    with log.open("ab") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    main(arguments)


class _Fork:
    """As much of subprocess.Popen as `Process` uses."""

    def __init__(self, process):
        process.start()
        self._process = process
        self.pid = process.pid
        self.kill = process.kill

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("spread-scheduler run", timeout)
        return self.poll()
