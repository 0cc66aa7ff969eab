"""The flags that fail a build: status 1 for a limit that is passed, 2 for nothing to judge."""

from collections.abc import Iterable

from spread_scheduler.cli.text import counted, some, warn
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name


class Gates:
    def __init__(self, gap: str) -> None:
        """`gap` says what is missing, if that is most of the input."""
        self._failed = False
        self._unjudged = gap and f"no gate can pass: {gap}"

    def fail(self, why: str) -> None:
        warn(why)
        self._failed = True

    def cannot_judge(self, flag: str, why: str) -> None:
        self.cannot_pass(f"{flag} has nothing to judge: {why}")

    def cannot_pass(self, why: str) -> None:
        self._unjudged = why

    def max_skew(self, limit: int, skews: Iterable[tuple[Name, int]], if_none: str) -> None:
        if not (judged := list(skews)):
            self.cannot_judge("--max-skew", if_none)
        elif over := [f"{name.namespace}/{name.name}" for name, skew in judged if skew > limit]:
            self.fail(f"{counted(len(over), 'workload')} with a skew above {limit}: {some(over)}.")

    def close(self) -> None:
        """A gate that failed is an answer, whatever became of the others."""
        if self._failed:
            raise SystemExit(1)
        if self._unjudged:
            raise BadInput(self._unjudged)
