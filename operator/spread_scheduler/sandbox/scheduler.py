"""`spread-scheduler run` as a child process."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from spread_scheduler.sandbox.api import Object
from spread_scheduler.sandbox.process import Process
from spread_scheduler.sandbox.waiting import wait_for


class Scheduler(Process):
    def __init__(
        self,
        log: Path,
        kubeconfig: Path,
        settings: Object | None = None,
        flags: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        command = [sys.executable, "-Pm", "spread_scheduler", "run", f"--kubeconfig={kubeconfig}"]
        if settings:
            config = log.with_suffix(".json")
            config.write_text(json.dumps(settings))
            command.append(f"--config={config}")
        super().__init__([*command, *flags], log, env)

    def logged(self, event: str | None = None, **fields: object) -> list[Object]:
        """The JSON lines so far, of one event if given, that have these values."""
        if event:
            fields["event"] = event
        *whole_lines, _ = self.output().split("\n")
        lines = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [line for line in lines if all(line.get(key) == fields[key] for key in fields)]

    def wait_for(self, event: str, timeout: float = 120, **fields: object) -> Object:
        """The first such line. Fails at once if the process ends without one."""

        def lines() -> list[Object]:
            ended = self.returncode is not None
            found = self.logged(event, **fields)
            if ended and not found:
                self.require_running()
            return found

        return wait_for(f"the scheduler to log {event!r} {fields or ''}", lines, timeout)[0]
